import type { RequestedCall } from '../trace/events.ts';
import { canonical } from '../util/values.ts';
import type { Place } from './events.ts';
import type { ToolEntry } from './tool-entry.ts';

/** Whether a reader can still take a call. Once it is false for a call, it must stay false. */
type IsOpen = (entry: ToolEntry) => boolean;

/** How many calls are compared one by one. Beyond that, they are looked up by id, arguments and parent. */
const WINDOW = 64;

/** Calls in order, which several readers work through. A lookup takes no longer as the list grows. */
export class PendingCalls {
  readonly entries: ToolEntry[];
  /** For each reader, a copy of the list. The calls before `head` are closed to it, and are not looked at again. */
  private views: Map<string, { entries: ToolEntry[]; head: number }> | undefined;
  private byKey: Map<string, PendingCalls> | undefined;
  private indexed = 0;

  constructor(entries: ToolEntry[] = []) {
    this.entries = entries;
  }

  /** The first calls that are open to a reader, which must always bring the same test. */
  open(reader: string, isOpen: IsOpen): ToolEntry[] {
    if (this.entries.length < WINDOW) return this.entries.filter(isOpen);
    const view = this.views?.get(reader) ?? { entries: [], head: 0 };
    (this.views ??= new Map()).set(reader, view);
    const { entries } = view;
    while (entries.length < this.entries.length) entries.push(this.entries[entries.length]!);

    const found = [];
    for (; view.head < entries.length && found.length < WINDOW; view.head++) {
      if (isOpen(entries[view.head]!)) found.push(entries[view.head]!);
    }
    view.head -= found.length;
    found.forEach((entry, offset) => (entries[view.head + offset] = entry));
    return found;
  }

  /** The open call that is most likely to be this one. */
  match(call: RequestedCall, { parent }: Place, reader: string, isOpen: IsOpen): ToolEntry | undefined {
    const first = this.open(reader, isOpen);
    if (first.length < WINDOW) return likeliest(first, call, parent);

    const byKey = (this.byKey ??= new Map<string, PendingCalls>());
    for (; this.indexed < this.entries.length; this.indexed++) {
      const entry = this.entries[this.indexed]!;
      for (const key of keysOf(entry, entry.parent)) pendingAt(byKey, key).entries.push(entry);
    }
    for (const key of keysOf(call, parent)) {
      const found = likeliest(byKey.get(key)?.open(reader, isOpen) ?? [], call, parent);
      if (found) return found;
    }
    return likeliest(first, call, parent);
  }
}

export function pendingAt(lines: Map<string, PendingCalls>, key: string): PendingCalls {
  let line = lines.get(key);
  if (!line) lines.set(key, (line = new PendingCalls()));
  return line;
}

/** The most specific key comes first. */
function keysOf({ id, name, args }: RequestedCall, parent: Place['parent']): string[] {
  const place = `${parent?.index} ${name}`;
  const withArgs = `${place} ${canonical(args)}`;
  return id ? [`${id} ${withArgs}`, `${id} ${place}`, withArgs, place] : [withArgs, place];
}

/** Prefers the same id, then the same arguments, then the most values in common. Under another id, only the same arguments do. */
function likeliest(entries: ToolEntry[], call: RequestedCall, parent: Place['parent']): ToolEntry | undefined {
  const named = entries.filter((entry) => entry.name === call.name);
  const withId = named.filter(
    (entry) => call.id && entry.id === call.id && (!parent || !entry.parent || entry.parent === parent),
  );
  const placed = withId.length > 0 ? withId : named.filter((entry) => !parent || entry.parent === parent);
  const possible = withId.length > 0 || !call.id ? placed : placed.filter((entry) => entry.id === undefined);
  if (placed.length === 0 || (placed.length === 1 && possible.length === 1)) return placed[0];

  const args = canonical(call.args);
  const isEqual = (entry: ToolEntry): boolean => canonical(entry.args) === args;
  const equal = possible.find(isEqual) ?? (possible === placed ? undefined : placed.find(isEqual));
  if (equal) return equal;
  const values = new Set(valuesOf(call.args));
  const scores = possible.map((entry) => valuesOf(entry.args).filter((value) => values.has(value)).length);
  return possible[scores.indexOf(Math.max(...scores))];
}

function valuesOf(args: unknown): string[] {
  return (typeof args === 'object' && args !== null ? Object.values(args) : [args]).map(canonical);
}
