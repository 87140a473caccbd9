// A sample's final messages are what its solver chose to keep. Its events say what happened.
import { type Fields, fieldsOf, listOf, textOf } from '../../formats/fields.ts';
import { resultEvent } from '../../formats/index.ts';
import type { RequestedCall, TraceEvent } from '../../trace/events.ts';
import type { Approval } from '../../trace/trace.ts';
import { addTo } from '../../util/values.ts';
import { isGiven, readAssistant, readInspect, readResult } from '../messages/inspect.ts';
import type { Turn } from '../messages/turn.ts';
import { factsOf } from './model-event.ts';

/** The events that came of one requested call. */
interface Outcome {
  approval?: Fields;
  tool?: Fields;
}

const APPROVALS = new Map<unknown, Approval>([
  ['approve', 'approved'],
  ['modify', 'edited'],
  ['reject', 'rejected'],
  ['terminate', 'rejected'],
]);

const replyOf = ({ output }: Fields): Fields => fieldsOf(fieldsOf(listOf(fieldsOf(output).choices)[0]).message);
const callsOf = (message: Fields): Fields[] => listOf(message.tool_calls).map(fieldsOf);

/** The messages, with what only the events have: a sub-agent's replies, removed calls, approvals and failed requests. */
export function readLog(given: readonly Fields[], events: readonly Fields[]): (Turn | TraceEvent)[] {
  const messages = given.filter((message) => !isGiven(message));
  const kept = readInspect(messages);
  const outcomes = outcomesOf(events);
  const claimed = new Set([...outcomes.values()].map(({ tool }) => tool));
  const keptCalls = new Set(messages.flatMap(callsOf).map(({ id }) => id));
  const placeOf = replyFinder(messages, events);
  // What the messages lack comes after the opening ones, and before anything that the user said later.
  const firstReply = messages.findIndex(({ role }) => role === 'assistant');
  let next = messages.findLastIndex(({ source }, at) => source === 'input' && (firstReply < 0 || at < firstReply)) + 1;
  const log: (Turn | TraceEvent)[] = kept.slice(0, next);

  for (const event of events) {
    if (event.event === 'tool' && !claimed.has(event) && !keptCalls.has(event.id)) log.push(...unrequestedCall(event));
    if (event.event !== 'model') continue;
    if (event.error) {
      log.push({ type: 'model-error', model: textOf(event.model), message: textOf(event.error) ?? 'no reason given' });
      continue;
    }
    const reply = replyOf(event);
    const at = placeOf(reply, next);
    if (at >= 0) log.push(...kept.slice(next, at));
    next = Math.max(next, at + 1);

    const said = readAssistant(reply);
    const own = callsOf(reply).map((call) => outcomes.get(call)!);
    const hosted = said.toolCalls.length - own.length;
    const toolCalls = said.toolCalls.map((call, index) => asRun(call, own[index - hosted] ?? {}));
    const { text } = readAssistant(messages[at] ?? {});
    log.push({ ...said, text, toolCalls, facts: factsOf(event) });
    const answered = at < 0 ? [] : answeredFrom(messages, next);
    for (const { tool } of own) if (tool && !answered.includes(tool.id)) log.push(...resultOf(tool));
  }
  return [...log, ...kept.slice(next)];
}

/** By requested call. Ids may repeat, so an event is for the first call of the latest reply that still waits for one. */
function outcomesOf(events: readonly Fields[]): Map<Fields, Outcome> {
  const outcomes = new Map<Fields, Outcome>();
  const waiting = new Map<unknown, Outcome[]>();
  for (const event of events) {
    const calls = event.event === 'model' ? callsOf(replyOf(event)) : [];
    for (const { id } of calls) waiting.delete(id);
    for (const call of calls) addTo(waiting, call.id, outcomes.set(call, {}).get(call)!);
    const queue = waiting.get(event.event === 'tool' ? event.id : fieldsOf(event.call).id) ?? [];
    if (queue[0] && event.event === 'approval') queue[0].approval = event;
    if (queue[0] && event.event === 'tool') queue.shift()!.tool = event;
  }
  return outcomes;
}

/** Finds a reply among the messages by its id. One that has none, or was given another, goes by its calls or text. */
function replyFinder(messages: readonly Fields[], events: readonly Fields[]): (reply: Fields, from: number) => number {
  const replyIds = new Set<unknown>(events.flatMap((event) => replyOf(event).id ?? []));
  const contentOf = (message: Fields): unknown => callsOf(message)[0]?.id ?? readAssistant(message).text;
  const contents = messages.map((each) =>
    each.role === 'assistant' && !replyIds.has(each.id) ? contentOf(each) : null,
  );
  const ids: unknown[] = messages.map(({ id, role }) => (role === 'assistant' && id) || null);
  return (reply, from) => {
    const at = reply.id ? ids.indexOf(reply.id, from) : -1;
    return at >= 0 ? at : contents.indexOf(contentOf(reply), from);
  };
}

/** The ids of the results between here and the next reply. */
function answeredFrom(messages: readonly Fields[], from: number): unknown[] {
  const ids = [];
  for (let at = from; at < messages.length && messages[at]!.role !== 'assistant'; at++) {
    if (messages[at]!.role === 'tool') ids.push(messages[at]!.tool_call_id);
  }
  return ids;
}

/** An approver may change a call, and then only its own event has what was run. */
function asRun(call: RequestedCall, { approval, tool }: Outcome): RequestedCall {
  const modified = fieldsOf(approval?.modified);
  return {
    ...call,
    name: textOf(modified.function) ?? call.name,
    args: call.rawArgs === undefined ? (modified.arguments ?? tool?.arguments ?? call.args) : undefined,
    approval: APPROVALS.get(approval?.decision),
  };
}

/** `failed` is an exception that ended the sample, and so has no message. */
function resultOf({ id, function: name, result, error, failed, pending }: Fields): ReturnType<typeof readResult>[] {
  return pending ? [] : [readResult(id, name, result, error ?? (failed && 'the tool raised an exception'))];
}

function unrequestedCall(event: Fields): TraceEvent[] {
  const [id, name] = [textOf(event.id), String(event.function)];
  return [
    { type: 'tool-start', witness: 'wire', id, name, args: event.arguments },
    ...resultOf(event).map((result) => resultEvent(result)),
  ];
}
