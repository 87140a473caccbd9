import { refuseLookalikeTools } from '../check/known-names.ts';
import { asTraces } from '../check/receiver.ts';
import { type RuleOptions, rulesInForce } from '../check/rules/enforcer.ts';
import { assertKnownTools, evaluateTurn, patternsOf, violationsIn } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { isCutShort } from '../collector/implied-gaps.ts';
import { joinTurn } from '../collector/join-turns.ts';
import { toTraceError } from '../errors/errors.ts';
import { enforceRules, type InnerPart } from '../runtime/enforce.ts';
import type { Run } from '../runtime/run.ts';
import { inScope } from '../runtime/scope.ts';
import { SessionRuns } from '../runtime/session-runs.ts';
import { seal } from '../trace/stored.ts';
import { isBroken, type RuleOutcome, type Trace } from '../trace/trace.ts';
import { isList } from '../util/values.ts';
import { defineSink } from './sinks/define-sink.ts';
import type { SinkDispatcher } from './sinks/dispatcher.ts';
import type { Sink, TraceSink } from './sinks/sink.ts';

interface Options extends RuleOptions {
  tools?: object | undefined;
  onViolation?: TraceSink['onViolation'] | undefined;
}

/** What `continuing` was given. */
export interface Session {
  /** All of it as one trace, unless it was nothing. */
  readonly earlier: Trace | undefined;
  readonly traceIds: ReadonlySet<string>;
}

/** Hands a finished run to its sinks, with what the rules found. */
export type Report = (finished: Trace, dispatcher: SinkDispatcher) => void;

/** Warns of a kind of trouble the first time only. Each message is a kind, unless one is given. */
export type WarnOnce = (message: string, kind?: string) => void;

const NO_SESSION_ID =
  'A run continues a session but has no sessionId, so enforced rules cannot count the requests that overlap with it. ' +
  'Call agent.with({ sessionId }).';

/** Checks the rules on live runs, where nothing but a denial may be thrown at the agent. */
export class RuleMonitor {
  private readonly rules: readonly Rule[];
  /** As a sink, the user's `onViolation` cannot disturb the agent. */
  private readonly listener: Sink | undefined;
  private readonly sessions = new SessionRuns();
  private readonly hasSinks: boolean;
  private readonly warnOnce: WarnOnce;

  constructor(options: Options, sinks: readonly Sink[], warnOnce: WarnOnce) {
    const { onViolation } = options;
    const rules = (this.rules = rulesInForce(options));
    const enforced = rules.filter((rule) => rule['~rule'].isEnforced);
    refuseLookalikeTools(enforced.flatMap(patternsOf), Object.keys(options.tools ?? {}));
    this.listener = onViolation && defineSink({ name: 'onViolation', unredacted: true, onViolation });
    this.hasSinks = sinks.length > 0;
    this.warnOnce = warnOnce;
    const names = rules.map(({ description }) => description);
    if (names.length > 0) for (const sink of sinks) sink.onNames?.('rules', names);
  }

  /** Enforces the rules on a run that is about to start. `inner` is the agent's part, where the run is another's. */
  watch(run: Run, session: Session | undefined, sessionId: unknown, inner?: InnerPart): Report {
    const earlier = session?.earlier;
    const isShared = session !== undefined && this.rules.some((rule) => rule['~rule'].isEnforced);
    if (isShared && sessionId == null) this.warnOnce(NO_SESSION_ID);
    // The runs of tests must not mix, whatever ids they use.
    const sessions = run.role === 'production' ? this.sessions : run.state(this, () => new SessionRuns());
    const inSession = isShared && sessionId != null ? sessions.open(sessionId, session.traceIds) : undefined;
    const onMistake = (error: Error): void => {
      if (run.role !== 'production') run.stop(error);
      // The error may quote the run's values, so a warning leaves it out.
      else this.warnOnce('An enforced rule is misused, so it denies its calls. To see why, test it with a harness.');
    };
    enforceRules(run, { rules: this.rules, earlier, inner, inSession, onMistake });
    return (finished, dispatcher) => {
      inSession?.end(finished);
      this.report(finished, dispatcher, earlier);
    };
  }

  private report(finished: Trace, dispatcher: SinkDispatcher, earlier: Trace | undefined): void {
    if (this.rules.length === 0) return void dispatcher.end(finished);
    const whole = earlier ? joinTurn(earlier, finished) : finished;
    const rules = inScope(undefined, () => evaluate(whole, finished.toolCalls.length, this.rules));
    const trace = seal({ ...finished, rules });
    dispatcher.end(trace);

    for (const [place, outcome] of trace.rules.entries()) {
      if (outcome.undecided !== undefined) this.warnOfUndecided(this.rules[place]!, whole, trace.gaps.length > 0);
      if (isBroken(outcome) && !this.listener && !this.hasSinks)
        this.warnOnce(`A run broke the rule "${outcome.rule}".`);
    }
    for (const violation of violationsIn(trace, trace.rules)) this.listener?.onViolation?.(violation, trace);
  }

  /** A wrong name is told in full. Any other reason may quote the run's values, so a warning leaves it out. */
  private warnOfUndecided(rule: Rule, whole: Trace, hasGaps: boolean): void {
    const subject = `The rule "${rule.description}"`;
    const mistake = nameMistakeIn(rule, whole);
    if (mistake) {
      const effect = rule['~rule'].isEnforced ? 'is not enforced as it was meant' : 'could not be checked';
      this.warnOnce(`${subject} ${effect}. ${mistake}`, subject);
    } else if (!hasGaps) {
      this.warnOnce(`${subject} could not be checked. To see why, check such a run with toFollow.`);
    }
  }
}

/** A request that a model's outage cut short does not hold up the next. */
export function sessionSoFar(session: Session | undefined, given: unknown): Session {
  const added = isList(given) && given.length === 0 ? [] : asTraces(given);
  const traces = [session?.earlier ?? [], added].flat();
  const whole = traces.length > 0 ? traces.reduce(joinTurn) : undefined;
  return {
    earlier: whole && { ...whole, gaps: whole.gaps.filter((gap) => !isCutShort(gap)) },
    traceIds: new Set([...(session?.traceIds ?? []), ...added.map(({ id }) => id)]),
  };
}

/** One rule that is misused must not hide what the others find. */
function evaluate(whole: Trace, calls: number, rules: readonly Rule[]): RuleOutcome[] {
  try {
    return evaluateTurn(whole, calls, rules).inTurn;
  } catch (error) {
    if (rules.length > 1) return rules.flatMap((rule) => evaluate(whole, calls, [rule]));
    const { name, message } = toTraceError(error);
    const undecided = name === 'UsageError' ? message : `the rule threw: ${message}`;
    return [{ rule: rules[0]!.description, triggered: 0, violations: [], undecided }];
  }
}

function nameMistakeIn(rule: Rule, trace: Trace): string | undefined {
  try {
    assertKnownTools([rule], [trace]);
    return undefined;
  } catch (error) {
    const { name, message } = toTraceError(error);
    return name === 'UsageError' ? message : undefined;
  }
}
