// Decides before a call runs whether it would break a rule, with the machines that judge a finished trace.
import { isCannotTell, toTraceError, UsageError } from '../../errors/errors.ts';
import { assertOneOf } from '../../errors/options.ts';
import { excerpt } from '../../redact/preview.ts';
import type { Denial, ToolCall } from '../../trace/trace.ts';
import { isMistake } from '../answer.ts';
import { fieldsOf, matchesCall, ofTool } from '../pattern.ts';
import { type Clause, opposedBy } from './clause.ts';
import { isAboutRefusals } from './evaluate.ts';
import { type History, type Machine, wasRefused } from './history.ts';
import { machineFor } from './machines.ts';
import { makeRule, type Rule } from './rule.ts';

/** The options that say which rules there are, and whether they stop calls. */
export interface RuleOptions {
  rules?: readonly Rule[] | undefined;
  enforce?: boolean | undefined;
}

/** The rules, each marked if it is enforced. Refuses one that cannot be. */
export function rulesInForce({ rules = [], enforce = false }: RuleOptions): readonly Rule[] {
  assertOneOf(enforce, [true, false], 'enforce');
  if (!enforce) return rules;
  return rules.map((rule) => {
    if (rule['~rule'].isReportOnly) return rule;
    const obstacle = whyNotEnforceable(rule);
    if (obstacle === undefined) return makeRule({ ...rule['~rule'], isEnforced: true }, rule.description);
    throw new UsageError(
      `The rule "${rule.description}" cannot be enforced, because ${obstacle}. ` +
        'Add .reportOnly() to it, and it is checked when the run ends.',
    );
  });
}

function whyNotEnforceable({ '~rule': { trigger, clause } }: Rule): string | undefined {
  const { result, status = 'ok' } = fieldsOf(trigger);
  if (clause.kind === 'followedBy') return 'it is about what comes after a call';
  const isAboutOutcome = result !== undefined || isAboutRefusals(trigger) || ![status].flat().includes('ok');
  return isAboutOutcome ? 'only the outcome of a call shows whether the rule applies to it' : undefined;
}

/** Whether any call of a tool may trigger the rule. */
export const isAbout = (rule: Rule, name: string): boolean => ofTool(rule['~rule'].trigger)({ name } as ToolCall);

/** A call that went unseen may have used up the cap, or be one that the clause opposes. */
export function needsEveryCall(clause: Clause): boolean {
  const isCap = clause.kind === 'atMost' || clause.kind === 'sumAtMost' || (clause.kind === 'after' && clause.once);
  return isCap === true || opposedBy(clause).length > 0;
}

interface RuleState {
  rule: Rule;
  machine: Machine;
  needsEveryCall: boolean;
  /** What kept it from counting a call that ran. From then on it can vouch for no other. */
  fault?: { error: unknown };
}

/** What a call that is under way holds of one rule's cap or approvals. */
interface Hold {
  rule: Rule;
  release: () => void;
}

/** The enforced rules of one run. */
export class Enforcer {
  private readonly history: History;
  private readonly states: RuleState[];
  private readonly holds = new Map<number, Hold[]>();
  private readonly onMistake: (error: Error) => void;

  /** `onMistake` is told of a rule that is misused. */
  constructor(rules: readonly Rule[], history: History, onMistake: (error: Error) => void) {
    this.history = history;
    this.onMistake = onMistake;
    this.states = rules.map((rule) => {
      const { clause } = rule['~rule'];
      return { rule, machine: machineFor(clause, history), needsEveryCall: needsEveryCall(clause) };
    });
  }

  /** Counts the calls of earlier runs, which are those before `end`. */
  countEarlier(end: number): void {
    for (const state of this.states) {
      for (const index of state.machine.count ? this.history.requested.of(state.rule['~rule'].trigger) : []) {
        if (index >= end) break;
        const call = this.history.at(index);
        try {
          if (counts(state.rule, call)) state.machine.count!(call, index);
        } catch (error) {
          state.fault ??= { error };
        }
      }
    }
  }

  /** Gives the rules that a call would break. If there are none, it counts from now on. */
  admit(call: ToolCall, index: number): Denial[] {
    // A call that paused in its body comes again.
    this.release(index, () => true);
    const denials: Denial[] = [];
    const holds: Hold[] = [];
    for (const state of this.states) {
      const { rule, machine } = state;
      try {
        if (!matchesCall(rule['~rule'].trigger, call)) continue;
        if (state.fault) throw state.fault.error;
        const reason = machine.objection(call, index);
        if (reason !== undefined) {
          denials.push({ rule: rule.description, reason });
          continue;
        }
        if (state.needsEveryCall) this.history.assertNoGap('calls');
        const release = machine.count?.(call, index);
        if (release) holds.push({ rule, release });
      } catch (error) {
        if (isMistake(error)) this.onMistake(error as Error);
        const why = isCannotTell(error) ? error.reason : excerpt(toTraceError(error).message, 160);
        denials.push({ rule: rule.description, reason: `it cannot be checked: ${why}` });
      }
    }
    if (holds.length > 0) this.holds.set(index, holds);
    if (denials.length > 0) this.release(index, () => true);
    return denials;
  }

  /** A call has ended. It gives back what it holds of a rule that it turned out not to trigger. */
  settle(index: number): void {
    if (!this.holds.has(index)) return;
    const call = this.history.at(index);
    this.release(index, (rule) => {
      try {
        return !counts(rule, call);
      } catch {
        // It may have counted, so it keeps its part.
        return false;
      }
    });
  }

  private release(index: number, which: (rule: Rule) => boolean): void {
    for (const { rule, release } of this.holds.get(index) ?? []) if (which(rule)) release();
    this.holds.delete(index);
  }
}

const counts = (rule: Rule, call: ToolCall): boolean => !wasRefused(call) && matchesCall(rule['~rule'].trigger, call);
