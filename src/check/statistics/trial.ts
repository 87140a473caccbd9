import { CannotTellError, isCannotTell, UsageError } from '../../errors/errors.ts';
import { brokeRule, type Trace } from '../../trace/trace.ts';
import { type Answer, ask, askAsync } from '../answer.ts';
import { trapUnknownInOutcome } from '../placeholders.ts';

/** Returns `true` or `false`, or asserts with `expect`. A throw fails the run. */
export type Check<Run = Trace> = (run: Completed<Run>) => boolean | void;

/** A check sees only runs that completed, and so have their output. */
type Completed<Run> = Run extends Trace<infer Tools, infer Output> ? Trace<Tools, Exclude<Output, undefined>> : Run;

/** How one run counts. Messages call it by its `label`, or else by its number. */
export type Trial = { readonly trace: Trace; readonly label?: string } & (
  | { readonly result: 'passed' | 'broke a rule' | 'run failed' | 'returned false' }
  | { readonly result: 'threw'; readonly error: unknown }
  /** `isOfRun` is set where the run was cut short, as by an outage, and no check was called. */
  | { readonly result: 'undecided'; readonly reason: string; readonly isOfRun?: true }
);

export const hasPassed = (trial: Trial): boolean => trial.result === 'passed';

/** "run 3", or `case "refund"`. */
export const nameOf = ({ label }: Pick<Trial, 'label'>, place: number): string => label ?? `run ${place + 1}`;

/** How a run counts, for a check that gives its answer at once. Misuse throws. */
export function decideTrial(trace: Trace, check: (run: Trace) => unknown): Trial {
  const call = (): unknown => check(trapUnknownInOutcome(trace));
  try {
    return settledByRun(trace) ?? trialOf(trace, ask('The check', call, 'Make it synchronous, or use toPassReliably.'));
  } catch (error) {
    return undecidedBy(error, trace);
  }
}

/** The same, for a check that may be async. */
export async function awaitTrial(trace: Trace, check: (run: Trace) => unknown): Promise<Trial> {
  const call = (): unknown => check(trapUnknownInOutcome(trace));
  try {
    return settledByRun(trace) ?? trialOf(trace, await askAsync('The check', call));
  } catch (error) {
    return undecidedBy(error, trace);
  }
}

/** Throws "cannot tell" for the first trial that is undecided. */
export function assertDecided(trials: readonly Trial[]): void {
  for (const [index, trial] of trials.entries()) {
    if (trial.result === 'undecided') throw new CannotTellError(`in run ${index + 1}, ${trial.reason}`);
  }
}

/** The result of a run that leaves the check nothing to decide. */
function settledByRun(trace: Trace): Trial | undefined {
  const { error } = trace;
  if (brokeRule(trace)) return { trace, result: 'broke a rule' };
  if (error?.name === 'UsageError') throw new UsageError(error.message);
  const reason = error && NOT_THE_AGENT.has(error.name) ? error.message.replace(/^Cannot tell: /, '') : outageIn(trace);
  if (reason !== undefined) return { trace, result: 'undecided', reason, isOfRun: true };
  return trace.status === 'completed' ? undefined : { trace, result: 'run failed' };
}

const NOT_THE_AGENT = new Set(['CannotTellError', 'StoppedError']);

/** Why the provider, and not the agent, ended the run. An agent may have caught the error and apologised. */
function outageIn({ attempts, modelCalls, gaps, error, source }: Trace): string | undefined {
  const attempt = attempts.at(-1);
  const unanswered = attempt && !modelCalls.some(({ tick }) => tick > attempt.tick);
  const gap = gaps.findLast(({ missing }) => missing === 'calls');
  // A limit breaks off the request under way itself, so only a refusal shows an outage then.
  if (error?.name === 'LimitError') return unanswered && attempt.status !== null ? gap?.reason : undefined;
  if (gap && (unanswered || modelCalls.at(-1)?.error)) return gap.reason;

  // Other requests may have been answered between a refusal and the failure that it caused.
  const isCause = source !== 'scripted' && attempts.some(({ message }) => message && error?.message.includes(message));
  return isCause ? `a model request failed, and ended the run: ${error!.message}` : undefined;
}

function trialOf(trace: Trace, answer: Answer): Trial {
  if (answer.pass) return { trace, result: 'passed' };
  return answer.how === 'threw' ? { trace, result: 'threw', error: answer.error } : { trace, result: 'returned false' };
}

function undecidedBy(error: unknown, trace: Trace): Trial {
  if (!isCannotTell(error)) throw error;
  return { trace, result: 'undecided', reason: error.reason };
}
