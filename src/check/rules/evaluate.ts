import { CannotTellError, isCannotTell, UsageError } from '../../errors/errors.ts';
import { type Finding, isBroken, type RuleOutcome, type ToolCall, type Trace } from '../../trace/trace.ts';
import { assertNoSurplus } from '../arity.ts';
import { assertCanMatch } from '../can-match.ts';
import { findMatches, type Matches } from '../doubt.ts';
import { assertKnownFields } from '../known-fields.ts';
import { assertKnownNames } from '../known-names.ts';
import { fieldsOf, type Pattern } from '../pattern.ts';
import { asTraces } from '../receiver.ts';
import { type Clause, opposedBy, wantedBy } from './clause.ts';
import { injectionPaths } from './copying.ts';
import { TraceHistory, wasRefused } from './history.ts';
import { machineFor } from './machines.ts';
import { assertRules, type Rule } from './rule.ts';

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
  const history = new TraceHistory(trace);
  const denied = history.requested.of({}).filter((index) => history.at(index).denials);
  const outcomes = rules.map((rule) => withPrevented(evaluateRule(rule, history, denied.length > 0), denied, history));
  const hasFindings = denied.length > 0 || outcomes.some(isBroken);
  if (!hasFindings || !history.calls.some(({ fault }) => fault === 'inject')) return outcomes;

  const pathTo = injectionPaths(history);
  return outcomes.map((outcome) =>
    mapFindings(outcome, (finding) => {
      const path = pathTo(finding.index);
      return [path ? { ...finding, path } : finding];
    }),
  );
}

/** What the rules find in the last `calls` calls of a conversation or session, by their places in that turn. */
export function evaluateTurn(
  whole: Trace,
  calls: number,
  rules: readonly Rule[],
): { inWhole: RuleOutcome[]; inTurn: RuleOutcome[] } {
  const first = whole.toolCalls.length - calls;
  const before = first > 0 ? evaluateRun({ ...whole, toolCalls: whole.toolCalls.slice(0, first) }, rules) : [];
  const inWhole = evaluateRules([whole], rules)[0]!.map((found, place) => ({
    ...mapFindings(found, (finding) => (finding.index >= first ? [finding] : [])),
    triggered: found.triggered - (before[place]?.triggered ?? 0),
  }));
  const shifted = ({ index, reason, path }: Finding): Finding[] => {
    const inTurn = path?.every((place) => place >= first) && { path: path.map((place) => place - first) };
    return [{ index: index - first, reason, ...inTurn }];
  };
  return { inWhole, inTurn: inWhole.map((found) => mapFindings(found, shifted)) };
}

function mapFindings(outcome: RuleOutcome, change: (finding: Finding) => Finding[]): RuleOutcome {
  const { violations: broken, prevented } = outcome;
  return { ...outcome, violations: broken.flatMap(change), ...(prevented && { prevented: prevented.flatMap(change) }) };
}

function withPrevented(outcome: RuleOutcome, denied: readonly number[], history: TraceHistory): RuleOutcome {
  const prevented = denied.flatMap((index) => {
    const denial = history.at(index).denials!.find(({ rule }) => rule === outcome.rule);
    return denial ? [{ index, reason: denial.reason }] : [];
  });
  return prevented.length > 0 ? { ...outcome, triggered: outcome.triggered + prevented.length, prevented } : outcome;
}

export function patternsOf({ '~rule': { trigger, clause } }: Rule): Pattern[] {
  return [trigger, ...wantedBy(clause), ...opposedBy(clause)];
}

const REFUSED = new Set<unknown>(['denied', 'invalid', 'pending', 'rejected']);

/** Whether a pattern asks for calls that did not run. */
export function isAboutRefusals(pattern: Pattern): boolean {
  const { status, executed, approval } = fieldsOf(pattern);
  return executed === false || [status, approval].flat().some((one) => REFUSED.has(one));
}

function matching(pattern: Pattern, history: TraceHistory, among = history.requested.of(pattern)): Matches {
  return typeof pattern === 'string' ? { sure: among, possible: among } : findMatches(pattern, history.calls, among);
}

/** Refuses a pattern that matches nothing by mistake, where that would make a rule hold. */
function assertMeant(pattern: Pattern, history: TraceHistory): void {
  if (matching(pattern, history).possible.length > 0) return;
  assertKnownFields(pattern, history.trace());
  assertCanMatch(pattern, history.trace());
}

function evaluateRule(rule: Rule, history: TraceHistory, hasDenials: boolean): RuleOutcome {
  const { trigger, clause, isEnforced } = rule['~rule'];
  let candidates = history.requested.of(trigger);
  if ((hasDenials || isEnforced) && !isAboutRefusals(trigger)) {
    const counts = (call: ToolCall): boolean => !call.denials && !(isEnforced && wasRefused(call));
    candidates = candidates.filter((index) => counts(history.at(index)));
  }
  const { sure, possible, doubt } = matching(trigger, history, candidates);
  const outcome = { rule: rule.description, triggered: sure.length, violations: [] as Finding[] };
  try {
    if (BROKEN_BY_ABSENCE.has(clause.kind)) history.assertNoGap('calls');
    for (const pattern of possible.length === 0 ? [trigger] : opposedBy(clause)) assertMeant(pattern, history);
    findViolations(clause, sure, history, outcome.violations);
    if (doubt && outcome.violations.length === 0) {
      // A call that may not trigger the rule matters only if the rule would be broken with it.
      if (findViolations(clause, possible, history, []).length > 0) throw doubt;
    }
    if (outcome.violations.length === 0) history.assertNoGap('calls');
    return outcome;
  } catch (error) {
    if (!isCannotTell(error)) throw error;
    return { ...outcome, undecided: error.reason };
  }
}

/** Adds to `found` each trigger that breaks the clause. "Cannot tell" is thrown last, so that it hides none of them. */
function findViolations(
  clause: Clause,
  triggers: readonly number[],
  history: TraceHistory,
  found: Finding[],
): Finding[] {
  if (triggers.length === 0) return found;
  const machine = machineFor(clause, history);
  let doubt: CannotTellError | undefined;
  for (const index of triggers) {
    try {
      const call = history.at(index);
      const reason = machine.objection(call, index);
      if (reason !== undefined) found.push({ index, reason });
      machine.count?.(call, index);
    } catch (error) {
      if (!isCannotTell(error)) throw error;
      doubt ??= error;
    }
  }
  if (doubt) throw doubt;
  return found;
}

export function assertDecided(outcomes: readonly (readonly RuleOutcome[])[]): void {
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

/** The calls that enforced rules denied. */
export function denialsIn(trace: Trace): Violation[] {
  return violationsIn(
    trace,
    trace.rules.map((outcome) => ({ ...outcome, violations: outcome.prevented ?? [] })),
  );
}
