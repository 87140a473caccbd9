import type { Entry, ToolResult } from './format.ts';
import type { RequestedCall } from '../trace/events.ts';
import { oncePerObject } from '../util/memoized.ts';
import { isSame } from '../util/parts.ts';
import { addTo, canonical } from '../util/values.ts';
import { Pool } from './pool.ts';

/** The calls of one reply that share an id, or that have none and share a name. */
interface Awaited {
  calls: RequestedCall[];
  answered: number;
  step: number | undefined;
  /** With the arguments, this tells the conversation from others that use the same key. */
  opening: readonly Entry[];
  /** The history that the reply answered, where it held results of older calls with this key. Dropped once answered. */
  history: readonly Entry[] | undefined;
  /** Tells that history, if it is sent again, from one that has grown. */
  asked: End;
}

type End = [length: number, last: Entry | undefined];

const byName = (name: string | undefined): string => `name:${name}`;

/** `step` names the reply that asked for it, where a later one has used the same key. */
export type NewResult = ToolResult & { step?: number | undefined };

/**
 * Picks this run's new tool results out of requests, which repeat all the history. Ids may be reused or absent.
 * Long requests share their texts, so a history is cheap to keep and to compare.
 */
export class AwaitedResults {
  private readonly replies = new Map<string, Awaited[]>();
  /** The keys that still lack a result. */
  private readonly open = new Set<string>();
  /** That of the latest reply's history, so that the replies of one conversation share a copy. */
  private opening: readonly Entry[] = [];

  expect(calls: readonly RequestedCall[], history: readonly Entry[], step?: number): void {
    const byKey = new Map<string, RequestedCall[]>();
    for (const call of calls) if (call.executedBy !== 'provider') addTo(byKey, call.id || byName(call.name), call);
    for (const key of byKey.keys()) if (!this.replies.has(key)) this.replies.set(key, []);

    if (!isSame(this.opening, openingOf(history))) this.opening = openingOf(history);
    const { opening } = this;
    // History that the provider keeps has no replies in it, and is never sent again.
    const isWhole = history.some((entry) => entry.role === 'assistant');
    const reused = new Set<string>();
    for (const entry of isWhole ? history : []) {
      if (entry.role === 'tool' && byKey.has(this.keyOf(entry))) reused.add(this.keyOf(entry));
    }
    const asked = endOf(history);
    for (const [key, sharing] of byKey) {
      const repeatable = reused.has(key) ? history : undefined;
      this.replies.get(key)!.push({ calls: sharing, answered: 0, step, opening, history: repeatable, asked });
      this.open.add(key);
    }
  }

  /** The results in this conversation that no earlier request carried, in its order. */
  takeFrom(given: readonly Entry[]): NewResult[] {
    const conversation = this.withOwnIds(given);
    const due = new Map([...this.open].map((key) => [key, this.replyIn(conversation, key)]));
    const found = new Map<string, ToolResult[]>();
    const unlocated = new Map([...due].map(([key, { calls }]) => [key, calls.length]));
    const order = [];
    const repeats = oncePerObject((history: readonly Entry[]) =>
      isSame(history, conversation.slice(0, history.length)),
    );

    // Backwards, as far as each call itself: a result before that answers an older call with the same key.
    for (let index = conversation.length - 1; index >= 0 && unlocated.size > 0; index--) {
      const entry = conversation[index]!;
      if (entry.role === 'assistant') {
        for (const call of entry.toolCalls) countDown(unlocated, this.keyOf(call));
      } else if (entry.role === 'tool') {
        const key = this.keyOf(entry);
        if (!unlocated.has(key)) continue;
        // The agent may have dropped the reply and sent its history again.
        const { history } = due.get(key)!;
        if (history && index < history.length && repeats(history)) continue;
        addTo(found, key, entry);
        order.push(entry);
      }
    }

    const fresh = new Map([...found].flatMap(([key, results]) => this.answer(key, due.get(key)!, results.reverse())));
    return order.reverse().flatMap((result) => fresh.get(result) ?? []);
  }

  /** A client may rewrite or drop the ids of the calls that it sends back. Their names and arguments still show them. */
  private withOwnIds(conversation: readonly Entry[]): readonly Entry[] {
    const at = conversation.findLastIndex((entry) => entry.role === 'assistant' && entry.toolCalls.length > 0);
    const said = conversation[at];
    if (said?.role !== 'assistant' || said.toolCalls.every((call) => this.open.has(this.keyOf(call))))
      return conversation;

    const [end, sent] = [endOf(conversation), new Set(said.toolCalls.map(({ id }) => id))];
    const lost = [...this.open]
      .map((key) => this.replies.get(key)!.at(-1)!)
      .flatMap(({ calls, asked }) => (isSame(asked, end) ? [] : calls))
      .filter(({ id }) => id && !sent.has(id));
    const unclaimed = new Pool(lost);
    const ownIds = new Map<string, string[]>();
    const toolCalls = said.toolCalls.map((call) => {
      const own = call.id && this.replies.has(call.id) ? undefined : unclaimed.take(nameAndArgs, nameAndArgs(call));
      if (own) addTo(ownIds, call.id || byName(call.name), own.id!);
      return own ?? call;
    });
    const rest = conversation.slice(at + 1).map((entry) => {
      const id = entry.role === 'tool' && ownIds.get(entry.id || byName(entry.name))?.shift();
      return id ? { ...entry, id } : entry;
    });
    return [...conversation.slice(0, at), { ...said, toolCalls }, ...rest];
  }

  /** Conversations that run side by side may use one key. Their prompts and arguments tell them apart; else it is the latest. */
  private replyIn(conversation: readonly Entry[], key: string): Awaited {
    const replies = this.replies.get(key)!;
    const latest = replies.at(-1)!;
    if (replies.length === 1) return latest;
    const calls = conversation.flatMap((entry) => (entry.role === 'assistant' ? entry.toolCalls : []));
    const opening = openingOf(conversation);
    const args = calls.findLast((call) => this.keyOf(call) === key)?.args;
    return (
      replies.findLast((reply) => isSame(reply.calls.at(-1)!.args, args) && isSame(reply.opening, opening)) ?? latest
    );
  }

  /** A client may make up an id for a call that had none. */
  private keyOf({ id, name }: { id?: string | null | undefined; name?: string | undefined }): string {
    return id && this.replies.has(id) ? id : byName(name);
  }

  private answer(key: string, awaited: Awaited, results: ToolResult[]): [ToolResult, NewResult][] {
    const replies = this.replies.get(key)!;
    const fresh = results.slice(-awaited.calls.length).slice(awaited.answered);
    awaited.answered += fresh.length;
    if (awaited.answered === awaited.calls.length) awaited.history = undefined;
    if (replies.every(({ calls, answered }) => answered === calls.length)) this.open.delete(key);
    return fresh.map((result) => [result, awaited === replies.at(-1) ? result : { ...result, step: awaited.step }]);
  }
}

const nameAndArgs = ({ name, args }: RequestedCall): string => `${name} ${canonical(args)}`;

const endOf = (history: readonly Entry[]): End => [history.length, history.at(-1)];

/** What a conversation holds before the model's first reply. */
function openingOf(conversation: readonly Entry[]): readonly Entry[] {
  const firstReply = conversation.findIndex(({ role }) => role === 'assistant');
  return firstReply < 0 ? conversation : conversation.slice(0, firstReply);
}

function countDown(counts: Map<string, number>, key: string): void {
  const left = (counts.get(key) ?? 0) - 1;
  if (left > 0) counts.set(key, left);
  else counts.delete(key);
}
