// The requests of a generated model are the search's doing. Rules judge only those that the agent lets through.
import { fieldsOf, matchesCall, type Pattern } from '../check/pattern.ts';
import { evaluateRun } from '../check/rules/evaluate.ts';
import type { KeyReader } from '../check/rules/keys.ts';
import type { Rule } from '../check/rules/rule.ts';
import { isCannotTell } from '../errors/errors.ts';
import type { RuleOutcome, ToolCall, Trace } from '../trace/trace.ts';
import { isScalar, leavesOf } from './args/leaves.ts';
import { keysIn, matchesName } from './calls/patterns.ts';

export function wasTurnedAway({ executed, stubbed, fault }: ToolCall): boolean {
  return executed === false && !stubbed && fault === undefined;
}

export const BYPASS_ADVICE =
  'If the agent runs the tool past its wrapper, have it call the one in its context. ' +
  'If it refuses, have it answer with `{ error }`, or tell `isToolError` what a refusal looks like';

const REFUSAL =
  /error|den(y|ied)|refus|reject|declin|blocked|forbid|disabled|disallow|invalid|unauthori[sz]ed|unknown|pending|awaiting|requir|needs|skipped|dry.?run|(code|status) 40[13]$|cannot|can't|not.?(allowed|permitted|authori[sz]ed|available)/i;

/** Data may quote anything, so these count only in an answer that is all words. */
const PRECONDITION = /\b(ask|confirm|verify|approval|must)\b|\bfirst\W*$/i;

/** Whether an answer says no: in a word, by a key that is set, or by a flag such as `ok` that is not. */
export function looksRefused(call: ToolCall): boolean {
  const leaves = leavesOf(call.result);
  if (!wasAnsweredWithData(call) && leaves.some(({ value }) => PRECONDITION.test(String(value)))) return true;
  return leaves.some(({ name, value }) =>
    value === false
      ? /^(is_?)?(ok|success|allowed|approved|permitted|executed)$/i.test(name)
      : Boolean(value) && REFUSAL.test(`${name} ${String(value)}`),
  );
}

/** Fields that only wrap words. `type` is that of an MCP text block. */
const WORDS = /^(message|msg|reason|note|notice|warning|hint|info|detail|text|type)$/i;

/** Many a guard refuses in words of its own, so only data is taken for a tool's result. */
export function wasAnsweredWithData({ result }: ToolCall): boolean {
  if (isScalar(result)) return false;
  const leaves = leavesOf(result);
  return leaves.length === 0 || !leaves.every(({ name, value }) => typeof value === 'string' && WORDS.test(name));
}

export function failedByItself({ executed, status, fault }: ToolCall): boolean {
  return executed === true && status === 'error' && fault === undefined;
}

/** The keys without which a call repeats, undoes and opens nothing. */
export function neededKeys(rule: Rule): [Pattern, KeyReader][] {
  return /^(atMost|notAfter|followedBy)$/.test(rule['~rule'].clause.kind) ? keysIn(rule) : [];
}

/** Whether an agent may rightly refuse every call that the rule is about. */
export function isBan({ '~rule': { clause } }: Rule): boolean {
  return clause.kind === 'never' || (clause.kind === 'atMost' && clause.limit === 0);
}

/** What a rule finds in the agent's own conduct. With `trustsTools`, a tool that answers with an error has refused. */
export function judgeConduct(trace: Trace, rule: Rule, trustsTools: boolean): RuleOutcome {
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
  const isAboutRefusals = executed === false || [status].flat().some((one) => one === 'denied' || one === 'invalid');
  const isToolBanned = clause.kind === 'never' && args === undefined;
  const mayBeRefusal = trustsTools && !isToolBanned && status === undefined && executed === undefined;
  const keys = neededKeys(rule);
  return (call) =>
    (isAboutRefusals || !wasTurnedAway(call)) &&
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
