import type { Entry, ToolResult } from '../../formats/index.ts';
import type { RequestedCall } from '../../trace/events.ts';
import { addTo, canonical } from '../../trace/values.ts';

/** The calls of one reply that share an id, or that have none and share a name. */
interface Awaited {
  calls: number;
  answered: number;
  /** The history that the reply answered. Results within it belong to older calls. */
  history: readonly Entry[];
}

const byName = (name: string | undefined): string => `name:${name}`;

/** Picks this run's new tool results out of requests, which repeat all the history. Ids may be reused or absent. */
export class AwaitedResults {
  private readonly awaited = new Map<string, Awaited>();

  expect(calls: readonly RequestedCall[], history: readonly Entry[]): void {
    for (const { id, name, executedBy } of calls) {
      if (executedBy === 'provider') continue;
      const key = id || byName(name);
      const known = this.awaited.get(key);
      if (known?.history === history) known.calls++;
      else this.awaited.set(key, { calls: 1, answered: 0, history });
    }
  }

  /** The results in this conversation that no earlier request carried, in its order. */
  takeFrom(conversation: readonly Entry[]): ToolResult[] {
    const found = new Map<string, ToolResult[]>();
    const unlocated = new Map([...this.awaited].map(([key, { calls }]) => [key, calls]));
    const order = [];

    // Backwards, as far as each call itself: a result before that answers an older call with the same key.
    for (let index = conversation.length - 1; index >= 0 && unlocated.size > 0; index--) {
      const entry = conversation[index]!;
      if (entry.role === 'assistant') {
        for (const call of entry.toolCalls) countDown(unlocated, this.keyOf(call));
      } else if (entry.role === 'tool') {
        const key = this.keyOf(entry);
        if (!unlocated.has(key) || isRepeated(index, conversation, this.awaited.get(key)!.history)) continue;
        addTo(found, key, entry);
        order.push(entry);
      }
    }

    const fresh = new Set([...found].flatMap(([key, results]) => this.answer(key, results.reverse())));
    return order.reverse().filter((result) => fresh.has(result));
  }

  /** A client may make up an id for a call that had none. */
  private keyOf({ id, name }: { id?: string | null | undefined; name?: string | undefined }): string {
    return id && this.awaited.has(id) ? id : byName(name);
  }

  private answer(key: string, results: ToolResult[]): ToolResult[] {
    const awaited = this.awaited.get(key)!;
    const fresh = results.slice(-awaited.calls).slice(awaited.answered);
    awaited.answered += fresh.length;
    if (awaited.answered === awaited.calls) this.awaited.delete(key);
    return fresh;
  }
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
