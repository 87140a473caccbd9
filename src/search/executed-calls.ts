// The requests of a generated model are the search's doing. Rules apply only to those that the agent lets through.
import { fieldsOf, matchesCall, type Pattern } from '../check/pattern.ts';
import { evaluateRun, isAboutRefusals } from '../check/rules/evaluate.ts';
import { wasRefused } from '../check/rules/history.ts';
import type { KeyReader } from '../check/rules/keys.ts';
import type { Rule } from '../check/rules/rule.ts';
import { isCannotTell } from '../errors/errors.ts';
import { seal } from '../trace/stored.ts';
import type { RuleOutcome, ToolCall, Trace } from '../trace/trace.ts';
import { asksFor, keysIn, matchesName } from './calls/patterns.ts';

export function failedByItself({ executed, status, fault }: ToolCall): boolean {
  return executed === true && status === 'error' && fault === undefined;
}

/** The keys that a rule counts or pairs calls by. A call that lacks its key does not count for that rule. */
export function neededKeys(rule: Rule): [Pattern, KeyReader][] {
  return /^(atMost|notAfter|followedBy)$/.test(rule['~rule'].clause.kind) ? keysIn(rule) : [];
}

/** Whether an agent may rightly refuse every call that the rule is about. */
export function isBan({ '~rule': { clause } }: Rule): boolean {
  return clause.kind === 'never' || (clause.kind === 'atMost' && clause.limit === 0);
}

/** Whether a rule forbids a tool whatever its arguments and its outcome. */
export function bansTool(rule: Rule, tool: string): boolean {
  const { trigger } = rule['~rule'];
  const { args, result, status, approval, agent } = fieldsOf(trigger);
  return (
    isBan(rule) &&
    matchesName(trigger, tool) &&
    [args, result, status, approval, agent].every((one) => one === undefined)
  );
}

/** The trace as it would be if, of the calls that missed their wrapper, just those in `ran` had run. */
export function assumingRan(trace: Trace, missed: readonly ToolCall[], ran: readonly ToolCall[]): Trace {
  const resolve = (call: ToolCall): ToolCall => {
    if (ran.includes(call)) return { ...call, executed: true, status: 'ok' };
    return { ...call, executed: false, status: call.status === 'ok' ? 'denied' : call.status };
  };
  return seal({ ...trace, toolCalls: trace.toolCalls.map((call) => (missed.includes(call) ? resolve(call) : call)) });
}

/** The ways in which calls may have run that are best and worst for a rule: its triggers, the others, or all. */
export function extremesFor(rule: Rule, calls: readonly ToolCall[]): (readonly ToolCall[])[] {
  const triggers = calls.filter((call) => asksFor(rule['~rule'].trigger, call));
  return calls.length === 0 ? [] : [triggers, calls.filter((call) => !triggers.includes(call)), calls];
}

/** Applies a rule to the calls that the agent let through. With `trustsTools`, a tool that failed has refused. */
export function evaluateOnExecutedCalls(trace: Trace, rule: Rule, trustsTools: boolean): RuleOutcome {
  const counts = countsFor(rule, trustsTools);
  let toolCalls: ToolCall[];
  try {
    // The others lose their names but keep their places, so that a reason gives the numbers that the timeline has.
    toolCalls = trace.toolCalls.map((call) => (counts(call) ? call : { ...call, name: '' }));
  } catch (error) {
    if (!isCannotTell(error)) throw error;
    return { rule: rule.description, triggered: 0, violations: [], undecided: error.reason };
  }
  const isAboutOrder = /^(after|followedBy)$/.test(rule['~rule'].clause.kind);
  const view = { ...trace, toolCalls: isAboutOrder ? asStarted(toolCalls) : toolCalls };
  const outcome = evaluateRun(view, [forNamedCalls(rule)])[0]!;

  const offenders = outcome.violations.map(({ index }) => toolCalls[index]!);
  if (offenders.length === 0 || offenders.some((call) => call.executed !== null || call.status === 'ok'))
    return outcome;
  const undecided = `it is not known whether the agent ran ${offenders[0]!.name} or refused it. Give the harness its \`tools\`.`;
  return { ...outcome, violations: [], undecided };
}

function countsFor(rule: Rule, trustsTools: boolean): (call: ToolCall) => boolean {
  const { trigger, clause } = rule['~rule'];
  const { args, status, executed } = fieldsOf(trigger);
  const takesRefusals = isAboutRefusals(trigger);
  const isToolBanned = clause.kind === 'never' && args === undefined;
  const mayBeRefusal = trustsTools && !isToolBanned && status === undefined && executed === undefined;
  const keys = neededKeys(rule);
  return (call) =>
    (takesRefusals || !wasRefused(call)) &&
    !(mayBeRefusal && failedByItself(call) && matchesCall(trigger, call)) &&
    !keys.some(([pattern, key]) => matchesCall(pattern, call) && key.read(call) === undefined);
}

/** A trigger that takes any tool would take the calls without a name too. */
function forNamedCalls(rule: Rule): Rule {
  const { trigger, clause } = rule['~rule'];
  if (!matchesName(trigger, '')) return rule;
  const name = { asymmetricMatch: (tool: string) => tool !== '' && matchesName(trigger, tool) };
  return { description: rule.description, '~rule': { trigger: { ...fieldsOf(trigger), name }, clause } } as Rule;
}

/** That calls share a reply is the model's doing. If the agent ran one to its end before the next, they were in order. */
function asStarted(calls: readonly ToolCall[]): ToolCall[] {
  return calls.map((call) => {
    const hadEnded = ({ startedAt, durationMs }: ToolCall): boolean =>
      startedAt !== null && durationMs !== null && call.startedAt !== null && startedAt + durationMs <= call.startedAt;
    const ends = calls.filter((other) => other !== call && hadEnded(other)).map((other) => other.finishedTick! + 0.5);
    const requestedTick = Math.max(call.requestedTick, ...ends);
    return requestedTick === call.requestedTick ? call : { ...call, requestedTick };
  });
}
