import { evaluateRules, violationsIn } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { toTraceError } from '../errors/errors.ts';
import { inScope } from '../runtime/scope.ts';
import { seal } from '../trace/stored.ts';
import { isBroken, type RuleOutcome, type Trace } from '../trace/trace.ts';
import { defineSink } from './sinks/define-sink.ts';
import type { SinkDispatcher } from './sinks/dispatcher.ts';
import type { Sink, TraceSink } from './sinks/sink.ts';

interface Options {
  rules?: readonly Rule[] | undefined;
  onViolation?: TraceSink['onViolation'] | undefined;
}

/** Checks the rules on live runs, where nothing may be thrown at the agent. */
export class RuleMonitor {
  private readonly rules: readonly Rule[];
  /** As a sink, the user's `onViolation` cannot disturb the agent. */
  private readonly listener: Sink | undefined;
  private readonly hasSinks: boolean;
  private readonly warnOnce: (message: string) => void;

  constructor({ rules = [], onViolation }: Options, sinks: readonly Sink[], warnOnce: (message: string) => void) {
    this.rules = rules;
    this.listener = onViolation && defineSink({ name: 'onViolation', unredacted: true, onViolation });
    this.hasSinks = sinks.length > 0;
    this.warnOnce = warnOnce;
    const names = rules.map(({ description }) => description);
    if (names.length > 0) for (const sink of sinks) sink.onNames?.('rules', names);
  }

  /** Hands a finished run to its sinks, with what the rules found. */
  report(finished: Trace, dispatcher: SinkDispatcher): void {
    if (this.rules.length === 0) return void dispatcher.end(finished);
    const trace = seal({ ...finished, rules: inScope(undefined, () => evaluate(finished, this.rules)) });
    dispatcher.end(trace);

    for (const outcome of trace.rules) {
      const { rule, undecided } = outcome;
      // The reason may quote the run's values, so a warning leaves it out.
      if (undecided !== undefined && trace.gaps.length === 0) {
        this.warnOnce(`The rule "${rule}" could not be checked. To see why, check such a run with toFollow.`);
      }
      if (isBroken(outcome) && !this.listener && !this.hasSinks) this.warnOnce(`A run broke the rule "${rule}".`);
    }
    for (const violation of violationsIn(trace, trace.rules)) this.listener?.onViolation?.(violation, trace);
  }
}

/** One rule that is misused must not hide what the others find. */
function evaluate(trace: Trace, rules: readonly Rule[]): RuleOutcome[] {
  try {
    return evaluateRules([trace], rules)[0]!;
  } catch (error) {
    if (rules.length > 1) return rules.flatMap((rule) => evaluate(trace, [rule]));
    const { name, message } = toTraceError(error);
    const undecided = name === 'UsageError' ? message : `the rule threw: ${message}`;
    return [{ rule: rules[0]!.description, triggered: 0, violations: [], undecided }];
  }
}
