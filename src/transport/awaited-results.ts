import type { Entry, ToolResult } from '../formats/index.ts';
import type { RequestedCall } from '../trace/events.ts';
import { addTo, canonical } from '../util/values.ts';

/** The calls of one reply that share an id, or that have none and share a name. */
interface Awaited {
  calls: RequestedCall[];
  answered: number;
  step: number | undefined;
  /** The history that the reply answered. Results within it belong to older calls. */
  history: readonly Entry[];
  mark?: string;
}

const byName = (name: string | undefined): string => `name:${name}`;

/** `step` names the reply that asked for it, where a later one has used the same key. */
export type NewResult = ToolResult & { step?: number | undefined };

/** Picks this run's new tool results out of requests, which repeat all the history. Ids may be reused or absent. */
export class AwaitedResults {
  private readonly replies = new Map<string, Awaited[]>();
  /** The keys that still lack a result. */
  private readonly open = new Set<string>();

  expect(calls: readonly RequestedCall[], history: readonly Entry[], step?: number): void {
    for (const call of calls) {
      if (call.executedBy === 'provider') continue;
      const key = call.id || byName(call.name);
      const known = this.replies.get(key)?.at(-1);
      if (known?.history === history) known.calls.push(call);
      else addTo(this.replies, key, { calls: [call], answered: 0, step, history });
      this.open.add(key);
    }
  }

  /** The results in this conversation that no earlier request carried, in its order. */
  takeFrom(conversation: readonly Entry[]): NewResult[] {
    const due = new Map([...this.open].map((key) => [key, this.replyIn(conversation, key)]));
    const found = new Map<string, ToolResult[]>();
    const unlocated = new Map([...due].map(([key, { calls }]) => [key, calls.length]));
    const order = [];

    // Backwards, as far as each call itself: a result before that answers an older call with the same key.
    for (let index = conversation.length - 1; index >= 0 && unlocated.size > 0; index--) {
      const entry = conversation[index]!;
      if (entry.role === 'assistant') {
        for (const call of entry.toolCalls) countDown(unlocated, this.keyOf(call));
      } else if (entry.role === 'tool') {
        const key = this.keyOf(entry);
        if (!unlocated.has(key) || isRepeated(index, conversation, due.get(key)!.history)) continue;
        addTo(found, key, entry);
        order.push(entry);
      }
    }

    const fresh = new Map([...found].flatMap(([key, results]) => this.answer(key, due.get(key)!, results.reverse())));
    return order.reverse().flatMap((result) => fresh.get(result) ?? []);
  }

  /** Conversations that run side by side may use one key. Their prompts and arguments tell them apart; else it is the latest. */
  private replyIn(conversation: readonly Entry[], key: string): Awaited {
    const replies = this.replies.get(key)!;
    const latest = replies.at(-1)!;
    if (replies.length === 1) return latest;
    const calls = conversation.flatMap((entry) => (entry.role === 'assistant' ? entry.toolCalls : []));
    const mark = markOf(
      conversation,
      calls.findLast((call) => this.keyOf(call) === key),
    );
    return replies.findLast((reply) => (reply.mark ??= markOf(reply.history, reply.calls.at(-1))) === mark) ?? latest;
  }

  /** A client may make up an id for a call that had none. */
  private keyOf({ id, name }: { id?: string | null | undefined; name?: string | undefined }): string {
    return id && this.replies.has(id) ? id : byName(name);
  }

  private answer(key: string, awaited: Awaited, results: ToolResult[]): [ToolResult, NewResult][] {
    const replies = this.replies.get(key)!;
    const fresh = results.slice(-awaited.calls.length).slice(awaited.answered);
    awaited.answered += fresh.length;
    if (replies.every(({ calls, answered }) => answered === calls.length)) this.open.delete(key);
    return fresh.map((result) => [result, awaited === replies.at(-1) ? result : { ...result, step: awaited.step }]);
  }
}

/** How a conversation opens, and the arguments of one of its calls. */
function markOf(conversation: readonly Entry[], call: RequestedCall | undefined): string {
  const firstReply = conversation.findIndex(({ role }) => role === 'assistant');
  return canonical([firstReply < 0 ? conversation : conversation.slice(0, firstReply), call?.args]);
}

function countDown(counts: Map<string, number>, key: string): void {
  const left = (counts.get(key) ?? 0) - 1;
  if (left > 0) counts.set(key, left);
  else counts.delete(key);
}

/** Whether the agent dropped the reply and sent its history again. History kept by the provider has no replies in it. */
function isRepeated(index: number, conversation: readonly Entry[], history: readonly Entry[]): boolean {
  return (
    index < history.length &&
    history.some((entry) => entry.role === 'assistant') &&
    canonical(conversation.slice(0, history.length)) === canonical(history)
  );
}
