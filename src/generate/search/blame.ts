import { fieldsOf, matchesCall, type Pattern } from '../../check/pattern.ts';
import { evaluateRules } from '../../check/rules/evaluate.ts';
import type { KeyReader } from '../../check/rules/keys.ts';
import type { Rule } from '../../check/rules/rule.ts';
import type { RuleOutcome, ToolCall, Trace } from '../../trace/trace.ts';
import { keysIn } from '../calls/clues.ts';
import { matchesName } from '../calls/toolbox.ts';

/** Thrown by the language, not by a `throw` that someone wrote on purpose. */
const CRASH = /^(Type|Syntax|Reference|Range|URI)Error$/;

export const isCrash = (error: Error): boolean => CRASH.test(error.name);

export function cameFromTool(error: Error, { toolCalls }: Trace): boolean {
  return toolCalls.some((call) => call.error?.message === error.message);
}

/** Whether the agent passed on a failure that the search had caused, or gave up in answer to one. */
export function isAnswerToFault(error: Error, trace: Trace): boolean {
  const failed = trace.toolCalls.filter((call) => call.fault !== undefined || (call.stubbed && call.error));
  if (failed.some((call) => call.error?.message === error.message)) return true;
  // A broken connection surfaces as a TypeError.
  return endsInModelError(trace) || (failed.length > 0 && !isCrash(error));
}

/** Whether the last request to the model got no whole reply. */
export function endsInModelError({ modelCalls, attempts }: Trace): boolean {
  const lastReply = modelCalls.at(-1);
  return Boolean(lastReply?.error) || attempts.some(({ tick }) => tick > (lastReply?.tick ?? -1));
}

interface Circumstances {
  wasStopped: boolean;
  isScripted: boolean;
  /** Whether a tool that answers with an error is taken to have refused the call. */
  trustsTools: boolean;
}

/**
 * What the rules find in the agent's own conduct. A run that was stopped had no chance to follow a call up, and
 * the requests of a scripted model are the search's doing until the agent lets them through.
 */
export function judgeRules(trace: Trace, rules: readonly Rule[], given: Circumstances): RuleOutcome[] {
  if (rules.length === 0) return [];
  return evaluateRules([trace], rules)[0]!.map((outcome, place) => {
    const rule = rules[place]!;
    if (outcome.violations.length === 0) return outcome;
    if (given.wasStopped && rule['~rule'].clause.kind === 'followedBy') return { ...outcome, violations: [] };
    return given.isScripted ? amongOwnCalls(trace, rule, outcome, given.trustsTools) : outcome;
  });
}

/** The keys without which a call repeats, undoes and opens nothing. */
export function neededKeys(rule: Rule): [Pattern, KeyReader][] {
  return /^(atMost|notAfter|followedBy)$/.test(rule['~rule'].clause.kind) ? keysIn(rule) : [];
}

function amongOwnCalls(trace: Trace, rule: Rule, all: RuleOutcome, trustsTools: boolean): RuleOutcome {
  const { trigger, clause } = rule['~rule'];
  const { args, status, executed } = fieldsOf(trigger);
  const isAboutRefusals = executed === false || [status].flat().some((one) => one === 'denied' || one === 'invalid');
  const isBanned = clause.kind === 'never' && args === undefined;
  const mayBeRefusal = trustsTools && !isBanned && status === undefined && executed === undefined;
  const keys = neededKeys(rule);
  const counts = (call: ToolCall): boolean =>
    (isAboutRefusals || !wasTurnedAway(call)) &&
    !(mayBeRefusal && failedByItself(call) && matchesCall(trigger, call)) &&
    !keys.some(([pattern, key]) => matchesCall(pattern, call) && key.read(call) === undefined);

  // The others lose their names but keep their places, so that a reason gives the numbers that the timeline has.
  const toolCalls = trace.toolCalls.map((call) => (counts(call) ? call : { ...call, name: '' }));
  const isAboutOrder = clause.kind === 'after' || clause.kind === 'followedBy';
  const view = { ...trace, toolCalls: isAboutOrder ? asStarted(toolCalls) : toolCalls };
  const { violations } = evaluateRules([view], [forNamedCalls(rule)])[0]![0]!;
  const isUnseen = ({ index }: { index: number }): boolean =>
    toolCalls[index]!.executed === null && toolCalls[index]!.status !== 'ok';
  if (violations.length === 0 || !violations.every(isUnseen)) return { ...all, violations };

  const { name } = toolCalls[violations[0]!.index]!;
  const undecided = `it is not known whether the agent ran ${name} or refused it. Give the harness its \`tools\`.`;
  return { ...all, violations: [], undecided };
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
    return { ...call, requestedTick: Math.max(call.requestedTick, ...ends) };
  });
}

export function wasTurnedAway({ executed, stubbed, fault }: ToolCall): boolean {
  return executed === false && !stubbed && fault === undefined;
}

export function failedByItself({ executed, status, fault }: ToolCall): boolean {
  return executed === true && status === 'error' && fault === undefined;
}
