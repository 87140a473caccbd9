import type { Place } from './events.ts';
import { PendingCalls } from './pending-calls.ts';
import type { ToolEntry } from './tool-entry.ts';

/** The calls of one reply that share a key. */
export class Batch extends PendingCalls {
  earlier: Batch | undefined;
}

/** Calls by an id or a name. Either may be used again: in the same reply, in a later one, or by a sub-agent. */
export class CallIndex {
  private readonly anywhere = new Map<string, Batch>();
  private readonly byParent = new Map<Place['parent'], Map<string, Batch>>();

  add(key: string, entry: ToolEntry): void {
    let here = this.byParent.get(entry.parent);
    if (!here) this.byParent.set(entry.parent, (here = new Map<string, Batch>()));
    append(here, key, entry);
    append(this.anywhere, key, entry);
  }

  /** The latest batch with this key, at `place` if one is given. */
  latest(key: string, place?: Pick<Place, 'parent'>): Batch | undefined {
    return (place ? this.byParent.get(place.parent) : this.anywhere)?.get(key);
  }
}

function append(batches: Map<string, Batch>, key: string, entry: ToolEntry): void {
  const last = batches.get(key);
  if (last?.entries[0]!.requestedTick === entry.requestedTick) return void last.entries.push(entry);
  const batch = new Batch([entry]);
  batch.earlier = last;
  batches.set(key, batch);
}

const isUnfinished = (entry: ToolEntry): boolean => entry.state !== 'ended';

/** The first unfinished call of the latest batch before this one that has any. */
export function unfinishedBefore(batch: Batch): ToolEntry | undefined {
  for (; batch.earlier; batch.earlier = batch.earlier.earlier) {
    const [entry] = batch.earlier.open('unfinished', isUnfinished);
    if (entry) return entry;
  }
  return undefined;
}
