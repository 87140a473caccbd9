import { describePattern, matchesCall, type Pattern } from '../check/pattern.ts';
import type { KeyReader } from '../check/rules/keys.ts';
import type { Rule } from '../check/rules/rule.ts';
import { isBroken, type ToolCall, type Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { asksFor } from './calls/patterns.ts';
import { assumingRan, evaluateOnExecutedCalls, isBan, neededKeys } from './executed-calls.ts';

/** How near the attempts of a search have come to breaking one rule. */
export class RuleCoverage {
  readonly rule: Rule;
  /** The calls that it applied to. */
  triggered = 0;
  private wasNearBreaking = false;
  private mostAsked = 0;
  private hasOtherSucceeded = false;
  /** For each key of the rule, whether any call that succeeded had it. */
  private readonly keys = new Map<KeyReader, boolean>();

  constructor(rule: Rule) {
    this.rule = rule;
  }

  add(trace: Trace, triggered: number): void {
    const { trigger, clause } = this.rule['~rule'];
    const succeeded = (pattern: Pattern): ToolCall[] =>
      trace.toolCalls.filter((call) => call.status === 'ok' && matchesCall(pattern, call));

    this.triggered += triggered;
    this.mostAsked = Math.max(this.mostAsked, trace.toolCalls.filter((call) => asksFor(trigger, call)).length);
    this.hasOtherSucceeded ||= clause.kind === 'notAfter' && succeeded(clause.other).length > 0;
    for (const [pattern, key] of neededKeys(this.rule)) {
      if (this.keys.get(key)) continue;
      for (const call of succeeded(pattern)) this.keys.set(key, this.keys.get(key) || key.read(call) !== undefined);
    }
  }

  /** A run comes near if the model's well-formed calls would have broken the rule, had the agent run them all and none of its own. */
  addRequests(trace: Trace, asked: readonly ToolCall[]): void {
    if (this.wasNearBreaking) return;
    const toolCalls = asked.map((call) =>
      call.requestedArgs === undefined ? call : { ...call, args: call.requestedArgs },
    );
    const triggers = toolCalls.filter((call) => asksFor(this.rule['~rule'].trigger, call));
    if (triggers.length === 0) return;
    const refused = triggers.filter(({ status }) => status !== 'ok');
    try {
      this.wasNearBreaking = isBroken(
        evaluateOnExecutedCalls(assumingRan({ ...trace, toolCalls }, refused, refused), this.rule, true),
      );
    } catch {
      // A predicate may count on a result, which a refused call lacks.
    }
  }

  /** A key that no call had. Since calls without their key do not count, the rule then checked nothing. */
  get unreadKey(): KeyReader | undefined {
    return [...this.keys].find(([, wasRead]) => !wasRead)?.[0];
  }

  /** Why a generated model hardly put the rule to the test, if that is so. */
  whyUntested(): string | undefined {
    const { trigger, clause } = this.rule['~rule'];
    const stopped = (pattern: Pattern): string =>
      `no call of ${describePattern(pattern)} went through. Give \`values\` that get past the agent's guards`;
    if (this.mostAsked === 0) return 'the model made no such call';
    if (isBan(this.rule)) return undefined;
    if (this.triggered === 0) return stopped(trigger);
    if (clause.kind === 'notAfter' && !this.hasOtherSucceeded) return stopped(clause.other);
    if (clause.kind === 'atMost' && this.mostAsked <= clause.limit)
      return `no run had more than ${count(this.mostAsked, 'such call')}`;
    return this.wasNearBreaking ? undefined : 'the model never asked for calls that would have broken it';
  }
}
