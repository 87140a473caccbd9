// Joins three views of a tool call: the reply that asked for it, its own span, and its result in a later prompt.
import { emptyAssistant } from '../../formats/content.ts';
import type { AssistantEntry, Entry, ToolResult } from '../../formats/index.ts';
import { Pool } from '../../formats/pool.ts';
import type { RequestedCall } from '../../trace/events.ts';
import { canonical, isRecord, isUnknown, unknown } from '../../util/values.ts';
import { type ModelFacts, modelOf } from './attributes.ts';
import { promptOf, replyOf } from './content.ts';
import { requestedIds } from './own.ts';
import { type ToolFacts, toolOf } from './tool.ts';
import type { Node } from './tree.ts';

export interface Call {
  request: RequestedCall & { id: string };
  /** Whether `request.id` is the model's own. */
  hasId: boolean;
  ran?: ToolFacts;
  told?: ToolResult;
}

export interface Reply extends ModelFacts {
  prompt: Entry[] | undefined;
  said: AssistantEntry;
  /** False where the span leaves out what the model said. */
  isRecorded: boolean;
  calls: Call[];
  /** Its calls that no span has been found for yet. */
  open: Pool<Call>;
  /** Calls without a span whose results first show in its prompt. */
  answered: Call[];
  isFollowedByTool: boolean;
}

/** Some SDKs log each block of a reply as a model span, so a tool's request need not be in the very latest. */
const RECENT_REPLIES = 8;

export const NOT_RECORDED = unknown('not recorded');

/** `nodes` are in the order begun. */
export function joinCalls(nodes: readonly Node[]): { replies: Map<Node, Reply>; calls: Map<Node, Call> } {
  const replies = new Map<Node, Reply>();
  const calls = new Map<Node, Call>();
  const recent = new Map<Node | undefined, Reply[]>();
  const byId = new Map<string | null, [Call, Reply]>();
  const askedBy = new Map<unknown, Reply>();

  for (const node of nodes) {
    const before = recent.get(node.within) ?? [];
    if (node.kind === 'model') {
      const reply = readReply(node);
      for (const entry of newEntries(reply.prompt ?? [])) {
        const [call] = (entry.role === 'tool' && byId.get(entry.id)) || [];
        if (!call || call.told || entry.role !== 'tool') continue;
        call.told = entry;
        reply.answered.push(call);
      }
      for (const call of reply.calls) byId.set(call.request.id, [call, reply]);
      for (const id of requestedIds(node.attributes)) askedBy.set(`${node.within?.id} ${String(id)}`, reply);
      replies.set(node, reply);
      recent.set(node.within, [reply, ...before.slice(0, RECENT_REPLIES - 1)]);
    } else if (node.kind === 'tool') {
      const ran = toolOf(node);
      const [latest] = before;
      const named = byId.get(ran.callId);
      const requested = findRequest(ran, named ? [...before, named[1]] : before);
      const call = requested ?? ownCall(node, ran);
      call.ran = ran;
      calls.set(node, call);
      if (latest) latest.isFollowedByTool = true;
      const asker = ran.status ? askedBy.get(`${node.within?.id} ${ran.callId}`) : mayHaveAsked(latest, ran) && latest;
      if (requested || !asker) continue;
      asker.calls.push(call);
      byId.set(call.request.id, [call, asker]);
    }
  }
  for (const [node, reply] of replies) {
    if (reply.calls.length < 2) continue;
    const places = new Map(requestedIds(node.attributes).map((id, place) => [id, place]));
    reply.calls.sort((a, b) => (places.get(a.request.id) ?? 0) - (places.get(b.request.id) ?? 0));
  }
  return { replies, calls };
}

/** What a prompt has gained since the model last spoke. */
export function newEntries(prompt: readonly Entry[]): Entry[] {
  return prompt.slice(prompt.findLastIndex(({ role }) => role === 'assistant') + 1);
}

/** Whether the reason why it ended rules out tool calls. Gemini gives the same reason with them as without. */
export function endedWithoutCalls({ finishReason, model }: Reply): boolean {
  return (
    /^(stop|end_turn|stop_sequence|content.filter|refusal)$/i.test(finishReason ?? '') && !model?.includes('gemini')
  );
}

export const endedWithCalls = ({ finishReason }: Reply): boolean => /tool|function/i.test(finishReason ?? '');

function mayHaveAsked(reply: Reply | undefined, { callId }: ToolFacts): boolean {
  return reply?.isRecorded === false && (endedWithCalls(reply) || (callId !== null && !endedWithoutCalls(reply)));
}

function readReply(node: Node): Reply {
  const said = replyOf(node.attributes);
  const calls = (said?.toolCalls ?? []).map((call, index) => ({
    request: { ...call, id: call.id ?? `${node.id}.${index + 1}` },
    hasId: Boolean(call.id),
  }));
  return {
    prompt: promptOf(node.attributes),
    said: said ?? emptyAssistant(),
    isRecorded: said !== undefined,
    calls,
    open: new Pool(calls),
    answered: [],
    isFollowedByTool: false,
    ...modelOf(node.attributes),
  };
}

function ownCall(node: Node, { name, callId, args = NOT_RECORDED, isProviders }: ToolFacts): Call {
  return {
    request: { id: callId ?? node.id, name, args, executedBy: isProviders ? 'provider' : 'client' },
    hasId: true,
  };
}

const idOf = ({ request }: Call): unknown => request.id;
const nameOf = ({ request, told }: Call): unknown => !told && request.name;
const nameIfNoId = (call: Call): unknown => !call.hasId && nameOf(call);
const nameAndArgs = ({ request, told }: Call): unknown => !told && `${request.name} ${canonical(request.args)}`;

/** By id, else by arguments, else the first of that name that is not known to be another's. */
function findRequest({ callId, name, args }: ToolFacts, replies: readonly Reply[]): Call | undefined {
  const take = (keyOf: (call: Call) => unknown, keys: readonly unknown[]): Call | undefined => {
    for (const { open } of replies) {
      for (const key of keys) {
        const call = open.take(keyOf, key);
        if (call) return call;
      }
    }
    return undefined;
  };
  return (
    take(idOf, callId === null ? [] : [callId]) ??
    take(
      nameAndArgs,
      readingsOf(args).map((value) => `${name} ${canonical(value)}`),
    ) ??
    take(callId === null ? nameOf : nameIfNoId, [name])
  );
}

/** What a span's arguments may stand for: themselves, or what is inside an instrumentation's wrapper. */
const readingsOf = (recorded: unknown): unknown[] => (isRecord(recorded) ? [recorded, ...Object.values(recorded)] : []);

function holds(recorded: unknown, requested: unknown): boolean {
  const wanted = canonical(requested);
  return readingsOf(recorded).some((value) => canonical(value) === wanted);
}

/** What the tool received, where its span says so plainly; else what the model asked for. */
export function argsOf({ request, ran }: Call): unknown {
  if (isUnknown(request.args) || request.args === undefined) return ran?.args ?? request.args;
  return isRecord(ran?.args) && !holds(ran.args, request.args) ? ran.args : request.args;
}
