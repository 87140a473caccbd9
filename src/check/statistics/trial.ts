import { CannotTellError, isCannotTell, UsageError } from '../../trace/errors.ts';
import { preview } from '../../trace/preview.ts';
import type { Trace } from '../../trace/trace.ts';
import { isRecord, isThenable } from '../../trace/values.ts';
import { withGuardedOutcome } from '../guarded.ts';
import { isMistake } from '../verdict.ts';
import { answerOf, ASSERTED } from './assertions.ts';

/** Passes a run by returning `true`, or by asserting with `expect`. Fails it by throwing, or by returning `false`. */
export type Check<Run = Trace> = (run: Completed<Run>) => boolean | void;

/** A check sees only runs that completed, and so have their output. */
type Completed<Run> = Run extends Trace<infer Tools, infer Output> ? Trace<Tools, Exclude<Output, undefined>> : Run;

/** How one run counts. */
export type Trial = { readonly trace: Trace } & (
  | { readonly result: 'asserted' | 'returned true' | 'returned false' | 'returned nothing' }
  | { readonly result: 'broke a rule' | 'run failed' }
  | { readonly result: 'threw'; readonly error: unknown }
  | { readonly result: 'undecided'; readonly reason: string }
);

export const hasPassed = ({ result }: Trial): boolean => result === 'asserted' || result === 'returned true';

/** How each run counts, for a check that gives its answer at once. Misuse throws. */
export function decideTrials(traces: readonly Trace[], check: (run: Trace) => unknown): readonly Trial[] {
  return withSilenceWeighed(traces.map((trace) => decideTrial(trace, check)));
}

/**
 * A check that neither asserts nor answers has not passed its run. It has failed it if it says yes with `true`
 * elsewhere. Otherwise it may have asserted in a way that leaves no trace, as `node:assert` does.
 */
export function withSilenceWeighed(trials: readonly Trial[]): readonly Trial[] {
  if (trials.some(({ result }) => result === 'returned true')) return trials;
  return trials.map((trial) =>
    trial.result === 'returned nothing' ? { trace: trial.trace, result: 'undecided', reason: SILENT } : trial,
  );
}

const SILENT =
  'the check returned undefined, and no `expect` was seen in it. Make a condition give true or false. ' +
  'End with `return true` if it fails by `throw` or `node:assert`, or asserts only in some runs.';

function decideTrial(trace: Trace, check: (run: Trace) => unknown): Trial {
  const settled = settledByRun(trace);
  if (settled) return settled;
  let answer;
  try {
    answer = answerOf(() => check(withGuardedOutcome(trace)));
  } catch (error) {
    return fromThrow(trace, error);
  }
  if (!isThenable(answer)) return fromAnswer(trace, answer);
  // The misuse is the error to report; the abandoned check must not crash the process as well.
  answer.then(undefined, () => {});
  throw new UsageError(
    'The check returned a promise, which cannot be awaited here. Make it synchronous, or use toPassReliably.',
  );
}

/** How one run counts, for a check that may be async. */
export async function awaitTrial(trace: Trace, check: (run: Trace) => unknown): Promise<Trial> {
  const settled = settledByRun(trace);
  if (settled) return settled;
  let answer;
  try {
    answer = await answerOf(() => check(withGuardedOutcome(trace)));
  } catch (error) {
    return fromThrow(trace, error);
  }
  return fromAnswer(trace, answer);
}

/** Throws "cannot tell" for the first trial that is undecided. */
export function requireDecided(trials: readonly Trial[]): void {
  for (const [index, trial] of trials.entries()) {
    if (trial.result === 'undecided') throw new CannotTellError(`in run ${index + 1}, ${trial.reason}`);
  }
}

export const brokeRule = (trace: Trace): boolean => trace.rules.some(({ violations }) => violations.length > 0);

/** The result of a run that leaves the check nothing to decide. */
function settledByRun(trace: Trace): Trial | undefined {
  const { error } = trace;
  if (brokeRule(trace)) return { trace, result: 'broke a rule' };
  if (error?.name === 'UsageError') throw new UsageError(error.message);
  const reason = error && NOT_THE_AGENT.has(error.name) ? error.message.replace(/^Cannot tell: /, '') : outageIn(trace);
  if (reason !== undefined) return { trace, result: 'undecided', reason };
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

function fromThrow(trace: Trace, error: unknown): Trial {
  if (isCannotTell(error)) return { trace, result: 'undecided', reason: error.reason };
  if (isMistake(error)) throw error;
  return { trace, result: 'threw', error };
}

function fromAnswer(trace: Trace, answer: unknown): Trial {
  if (typeof answer === 'boolean') return { trace, result: `returned ${answer}` };
  if (answer === undefined) return { trace, result: 'returned nothing' };
  // Vitest's assertions return themselves. Data, such as a count or what `find` gave, was meant as a condition.
  if (answer === ASSERTED || (isRecord(answer) && '__flags' in answer)) return { trace, result: 'asserted' };
  throw new UsageError(`The check must assert, or return true or false, but it returned ${preview(answer, 60)}.`);
}
