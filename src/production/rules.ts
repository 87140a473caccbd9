import { evaluateRules, type Violation } from '../check/rules/evaluate.ts';
import type { Rule } from '../check/rules/rule.ts';
import { toTraceError } from '../errors/errors.ts';
import { inScope } from '../runtime/scope.ts';
import { seal } from '../trace/stored.ts';
import type { RuleOutcome, Trace } from '../trace/trace.ts';
import type { Feed } from './sinks/feed.ts';
import { Losses } from './sinks/losses.ts';
import { Outlet } from './sinks/outlet.ts';
import type { Receiver } from './sinks/sink.ts';

interface Options {
  rules?: readonly Rule[] | undefined;
  onViolation?: ((violation: Violation, trace: Trace) => unknown) | undefined;
}

/** Checks the rules on live runs, where nothing may be thrown at the agent or hold it up. */
export class RuleWatch {
  private readonly rules: readonly Rule[];
  private readonly onViolation: Options['onViolation'];
  private readonly hasSinks: boolean;
  private readonly warnOnce: (message: string) => void;
  private readonly doubted = new Set<string>();
  /** By rule. Misuse names only tools and keys, but any other reason can quote the run's values. */
  private readonly misuses = new Map<string, string>();
  private checks: Outlet | undefined;
  private notices: Outlet | undefined;

  constructor(
    { rules = [], onViolation }: Options,
    receivers: readonly Receiver[],
    warnOnce: (message: string) => void,
  ) {
    this.rules = rules;
    this.onViolation = onViolation;
    this.hasSinks = receivers.length > 0;
    this.warnOnce = warnOnce;
    const names = rules.map(({ description }) => description);
    for (const receiver of receivers) receiver.expect?.('rules', names);
  }

  /** Hands a finished run to its sinks, with what the rules found. */
  report(trace: Trace, feed: Feed): void {
    if (this.rules.length === 0) return void feed.end(trace);
    const end = (rules: RuleOutcome[]): void => {
      const judged = seal({ ...trace, rules });
      void feed.end(judged);
      this.announce(judged);
    };
    this.checks ??= new Outlet(new Losses('rules'));
    inScope(undefined, () => {
      if (this.checks!.send(() => end(this.evaluate(trace, this.rules)))) return;
      end(this.rules.map((rule) => undecided(rule, 'too many runs were waiting for their rules.')));
    });
  }

  /** One rule that is misused must not hide what the others find. */
  private evaluate(trace: Trace, rules: readonly Rule[]): RuleOutcome[] {
    try {
      return evaluateRules([trace], rules)[0]!;
    } catch (error) {
      if (rules.length > 1) return rules.flatMap((rule) => this.evaluate(trace, [rule]));
      const { name, message } = toTraceError(error);
      if (name === 'UsageError') this.misuses.set(rules[0]!.description, message);
      return [undecided(rules[0]!, name === 'UsageError' ? message : `the rule threw: ${message}`)];
    }
  }

  private announce(trace: Trace): void {
    const { onViolation } = this;
    for (const { rule, violations, undecided: doubt } of trace.rules) {
      if (doubt !== undefined && !this.doubted.has(rule) && trace.gaps.length === 0) {
        this.doubted.add(rule);
        const why = this.misuses.get(rule) ?? 'check such a run with toFollow or `tracespec check` to see why.';
        this.warnOnce(`The rule "${rule}" could not be checked: ${why}`);
      }
      if (violations.length > 0 && !onViolation && !this.hasSinks) this.warnOnce(`A run broke the rule "${rule}".`);
      if (!onViolation) continue;
      for (const { index, reason } of violations) {
        const violation = { rule, reason, call: trace.toolCalls[index]!, index, traceId: trace.id };
        (this.notices ??= new Outlet(new Losses('onViolation'))).send(() => onViolation(violation, trace));
      }
    }
  }
}

const undecided = ({ description }: Rule, why: string): RuleOutcome => ({
  rule: description,
  triggered: 0,
  violations: [],
  undecided: why,
});
