import { CannotTellError, isCannotTell, UsageError } from '../../errors/errors.ts';
import { isBroken, type RuleOutcome, type ToolCall, type Trace } from '../../trace/trace.ts';
import { count, whole } from '../../util/format.ts';
import { assertNoSurplus } from '../arity.ts';
import { listCalls } from '../called.ts';
import { assertKnownNames } from '../known-names.ts';
import type { Pattern } from '../pattern.ts';
import { asTraces } from '../receiver.ts';
import { assertNoGap, type Explanation, firstFew, type Verdict } from '../verdict.ts';
import { objectionFor } from './clauses.ts';
import { assertRules, type Clause, type Rule } from './rule.ts';
import { IndexedTrace } from './indexed-trace.ts';

/** One call that broke one rule. */
export interface Violation {
  /** The rule's name, or the rule in plain words. */
  rule: string;
  reason: string;
  call: ToolCall;
  /** The call's place in `trace.toolCalls`. */
  index: number;
  traceId: string;
}

/** These are broken by the lack of a call, so a call that was missed could clear them. */
const BROKEN_BY_ABSENCE = new Set(['after', 'followedBy', 'groundedIn']);

/** What each rule finds in each trace. Misuse throws; "cannot tell" is returned as `undecided`. */
export function evaluateRules(traces: readonly Trace[], rules: readonly Rule[]): RuleOutcome[][] {
  assertKnownTools(rules, traces);
  return traces.map((trace) => evaluateRun(trace, rules));
}

/** A tool's name is checked against all the runs together, since any one of them may lack it. */
export function assertKnownTools(rules: readonly Rule[], traces: readonly Trace[]): void {
  assertKnownNames(rules.flatMap(patternsOf), traces);
}

export function evaluateRun(trace: Trace, rules: readonly Rule[]): RuleOutcome[] {
  const indexed = new IndexedTrace(trace);
  return rules.map((rule) => evaluateRule(rule, indexed));
}

export function patternsOf({ '~rule': { trigger, clause } }: Rule): Pattern[] {
  return 'other' in clause ? [trigger, clause.other] : [trigger];
}

function evaluateRule(rule: Rule, indexed: IndexedTrace): RuleOutcome {
  const { trace } = indexed;
  const { trigger, clause } = rule['~rule'];
  const { sure, possible, doubt } = indexed.matching(trigger);
  const outcome = { rule: rule.description, triggered: sure.length, violations: [] as Finding[] };
  try {
    if (BROKEN_BY_ABSENCE.has(clause.kind)) assertNoGap(trace, 'calls');
    if (possible.length === 0) indexed.assertMeant(trigger);
    findViolations(clause, sure, indexed, outcome.violations);
    if (doubt && outcome.violations.length === 0) {
      // A call that may not trigger the rule matters only if the rule would be broken with it.
      if (findViolations(clause, possible, indexed, []).length > 0) throw doubt;
    }
    if (outcome.violations.length === 0) assertNoGap(trace, 'calls');
    return outcome;
  } catch (error) {
    if (!isCannotTell(error)) throw error;
    return { ...outcome, undecided: error.reason };
  }
}

type Finding = RuleOutcome['violations'][number];

/** Adds to `found` each trigger that breaks the clause. "Cannot tell" is thrown last, so that it hides none of them. */
function findViolations(
  clause: Clause,
  triggers: readonly number[],
  indexed: IndexedTrace,
  found: Finding[],
): Finding[] {
  if (triggers.length === 0) return found;
  const objection = objectionFor(clause, indexed);
  let doubt: CannotTellError | undefined;
  for (const index of triggers) {
    try {
      const reason = objection(indexed.calls[index]!, index);
      if (reason !== undefined) found.push({ index, reason });
    } catch (error) {
      if (!isCannotTell(error)) throw error;
      doubt ??= error;
    }
  }
  if (doubt) throw doubt;
  return found;
}

function assertDecided(outcomes: readonly (readonly RuleOutcome[])[]): void {
  outcomes.forEach((ofRun, run) => {
    const open = ofRun.find((outcome) => outcome.undecided !== undefined);
    if (!open) return;
    throw new CannotTellError(
      `${outcomes.length > 1 ? `in run ${run + 1}, ` : ''}${open.undecided}\nRule: ${open.rule}`,
    );
  });
}

export function assertSomeRules(rules: unknown): asserts rules is readonly Rule[] {
  assertRules(rules);
  if (rules.length === 0) throw new UsageError('There are no rules to check.');
}

/** Every call that breaks one of the rules. Throws where none does but a rule could not be checked. */
export function violations(trace: Trace | readonly Trace[], rules: Rule | readonly Rule[]): Violation[] {
  assertNoSurplus(arguments, 2, 'violations');
  const [traces, all] = [asTraces(trace), [rules].flat()];
  assertSomeRules(all);
  const outcomes = evaluateRules(traces, all);
  const found = traces.flatMap((one, run) => violationsIn(one, outcomes[run]!));
  if (found.length === 0) assertDecided(outcomes);
  return found;
}

export function violationsIn({ id: traceId, toolCalls }: Trace, outcomes: readonly RuleOutcome[]): Violation[] {
  return outcomes.flatMap(({ rule, violations: broken }) =>
    broken.map(({ index, reason }) => ({ rule, reason, call: toolCalls[index]!, index, traceId })),
  );
}

/** The verdict on outcomes that `evaluateRules` gave for these traces. */
export function rulesVerdict(traces: readonly Trace[], outcomes: readonly (readonly RuleOutcome[])[]): Verdict {
  const brokenRuns = [...traces.keys()].filter((run) => outcomes[run]!.some(isBroken));
  const [first] = brokenRuns;
  if (first === undefined) {
    assertDecided(outcomes);
    return { pass: true, explain: () => explainHolding(traces, outcomes) };
  }
  const explain = (): Explanation => {
    const one = explainBroken(traces[first]!, outcomes[first]!);
    if (traces.length === 1) return one;
    const others = brokenRuns.length > 1 ? ` (${firstFew(brokenRuns, (run) => String(run + 1), 10).join(', ')})` : '';
    return {
      ...one,
      summary: `${whole(brokenRuns.length)} of ${count(traces.length, 'run')} broke a rule${others}. Run ${first + 1}:`,
    };
  };
  return { pass: false, explain };
}

/** Names each broken rule with its offending calls, and marks those on the timeline. */
export function explainBroken(trace: Trace, outcomes: readonly RuleOutcome[]): Explanation {
  const broken = outcomes.filter(isBroken);
  const details = broken.slice(0, 3).flatMap(({ rule, violations: found }) => {
    const reasons = new Map(found.map(({ index, reason }) => [index, reason]));
    const lines = listCalls(trace, [...reasons.keys()], (index) => `- ${reasons.get(index)}`);
    return [`Rule: ${rule}`, ...lines.map((line) => `  ${line}`)];
  });
  const marks = broken.flatMap(({ violations: found }) =>
    found.map(({ index }) => ({ call: index, note: 'breaks a rule' })),
  );
  return {
    summary: `The run broke ${count(broken.length, 'rule')}.`,
    details: [...details, ...firstFew(broken.slice(3), ({ rule }) => `Rule: ${rule}`)],
    views: [{ trace, marks }],
  };
}

function explainHolding(traces: readonly Trace[], outcomes: readonly (readonly RuleOutcome[])[]): Explanation {
  const lines = outcomes[0]!.map(({ rule }, place) => {
    const triggered = outcomes.reduce((sum, ofRun) => sum + ofRun[place]!.triggered, 0);
    return `Rule: ${rule} (applied to ${count(triggered, 'call')})`;
  });
  return {
    summary: 'Expected a rule to be broken, but all hold.',
    details: firstFew(lines, String),
    views: traces.length === 1 ? [{ trace: traces[0]! }] : [],
  };
}
