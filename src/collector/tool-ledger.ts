import { toTraceError } from '../trace/errors.ts';
import type { RequestedCall, ToolEndEvent, Witness } from '../trace/events.ts';
import { canonical, isRecord, isUnknown } from '../trace/values.ts';
import { bitOf, errorInResult, type IsToolError, type Place, ToolEntry } from './tool-entry.ts';

/** The model reply that asks for calls. */
export interface Reply extends Place {
  tick: number;
  step: number;
  /** Calls from here on began while the reply was under way. */
  firstIndex: number;
  /** It comes from a transcript, so wrapped tools may have run before it was reported. */
  isLate: boolean;
}

/** Where the run stands. */
export interface Progress {
  tick: number;
  step: number | null;
  turn: number;
}

/** How a call ended. `threw` tells `throw undefined` from no error. */
export type Ending = Pick<ToolEndEvent, 'result' | 'error' | 'status' | 'executed' | 'durationMs'> & { threw?: true };

const WRAPPER = bitOf('wrapper');
/** Bounds the work where calls without ids are never answered. */
const MOST_KEPT = 256;

/** Tool calls in order, with the reports of different witnesses joined. Values must already be copies. */
export class ToolLedger {
  readonly entries: ToolEntry[] = [];
  private readonly byId = new Map<string, ToolEntry[]>();
  /** Unfinished calls that a witness without ids may yet start. */
  private readonly waiting = new Map<string, Set<ToolEntry>>();
  /** The calls of the latest reply, and recent ones that had no id, for results that come by name. */
  private latest: ToolEntry[] = [];
  private withoutId: ToolEntry[] = [];
  private readonly progress: Progress;
  private readonly isToolError: IsToolError;

  constructor(progress: Progress, isToolError: IsToolError) {
    this.progress = progress;
    this.isToolError = isToolError;
  }

  /** The latest call with this id, at `place` if one is given. Sub-agents may use the same ids as others. */
  find(id: string, place?: Place): ToolEntry | undefined {
    return this.byId.get(id)?.findLast((entry) => !place || entry.parent === place.parent);
  }

  /** A model reply asks for calls. Under streaming, some may have started already. */
  request(calls: readonly RequestedCall[], witness: Witness, reply: Reply): void {
    const bit = bitOf(witness);
    let first = reply.firstIndex;
    while (reply.isLate && this.entries[first - 1]?.startedBy === WRAPPER && !this.entries[first - 1]!.requestedBy)
      first--;
    const begun = new Set(this.entries.slice(first).filter((entry) => !(entry.requestedBy & bit)));
    const withoutId = [];
    this.latest = [];
    for (const call of calls) {
      const seen = begun.size > 0 ? sameCall(begun, call, reply.parent) : undefined;
      const entry = seen ?? this.add(call, reply.tick, reply);
      if (seen) {
        begun.delete(seen);
        this.noteRequest(seen, call, reply);
      }
      entry.step = reply.step;
      entry.requestedBy |= bit;
      if (entry.executedBy === 'client') this.latest.push(entry);
      if (call.id) this.identify(entry, call.id);
      else withoutId.push(entry);
      if (entry.finishedTick === null && entry.executedBy === 'client') this.wait(entry);
    }
    if (withoutId.length === 0) return;
    // A call whose sub-agent gave this reply is still waiting for its result.
    this.withoutId = [...withoutId, ...this.withoutId.filter((old) => old.finishedTick === null).slice(0, MOST_KEPT)];
  }

  /** A call begins. It joins the call that other witnesses have reported, if there is one. */
  start(call: RequestedCall, witness: Witness, place: Place, at: number | null): ToolEntry {
    const bit = bitOf(witness);
    let entry = this.reported(call, bit, place.parent);
    if (entry) {
      noteReceived(entry, call.args);
      entry.agent ??= place.agent;
      if (place.parent !== entry) entry.parent ??= place.parent;
    } else {
      entry = this.add(call, ++this.progress.tick, place);
      if (witness !== 'wrapper') this.wait(entry);
    }
    if (call.id) this.identify(entry, call.id);
    if (witness === 'wrapper') this.stopWaiting(entry);
    entry.startedBy |= bit;
    entry.startedAt ??= at;
    return entry;
  }

  /** A framework may run a requested call under another name: a repaired one, or its own for a provider's tool. */
  rename(id: string, name: string, place: Place): void {
    const entry = this.find(id, place);
    if (entry?.startedBy !== 0 || entry.finishedTick !== null) return;
    if (this.byId.get(id)!.some((other) => other.name === name && other.requestedTick === entry.requestedTick)) return;
    this.stopWaiting(entry);
    entry.name = name;
    this.wait(entry);
  }

  /** The call that a result is for, unless this witness has ended it already. */
  awaiting({ id, name }: Pick<ToolEndEvent, 'id' | 'name'>, witness: Witness): ToolEntry | undefined {
    const bit = bitOf(witness);
    const isOpen = (entry: ToolEntry): boolean => !(entry.endedBy & bit);
    const sharingId = id ? this.byId.get(id) : undefined;
    if (!sharingId) {
      const isIt = (entry: ToolEntry): boolean => entry.name === name && isOpen(entry);
      return this.withoutId.find(isIt) ?? (id ? undefined : this.latest.find(isIt));
    }

    // An id can be used again, even within one reply. The wire repeats old results, so it gets the latest reply only.
    const { requestedTick: latest, parent } = sharingId.at(-1)!;
    // The wire does not say whose result it is, but a result that is being sent on has been produced.
    const elsewhere = sharingId.find(
      (entry) => entry.parent !== parent && entry.finishedTick !== null && isOpen(entry),
    );
    if (elsewhere && witness === 'wire' && sharingId.at(-1)!.finishedTick === null) return elsewhere;
    const inLatest = sharingId.find((entry) => entry.requestedTick === latest && isOpen(entry));
    return inLatest ?? (witness === 'wire' ? undefined : sharingId.findLast(isOpen));
  }

  /** The first witness to see the end is the nearest to the tool, so later ones change only what they state outright. */
  end(entry: ToolEntry, ending: Ending, witness: Witness, at: number | null): void {
    entry.endedBy |= bitOf(witness);
    if (ending.executed !== undefined && !(entry.startedBy & bitOf('wrapper'))) entry.executed = ending.executed;
    if (entry.finishedTick !== null) {
      if (ending.status && ending.status !== 'ok' && witness !== 'wire') entry.status = ending.status;
      if (isUnknown(entry.result) && ending.result !== undefined) entry.result = ending.result;
      return;
    }

    entry.finishedTick = ++this.progress.tick;
    entry.result = ending.result;
    entry.error = ending.threw || ending.error ? toTraceError(ending.error) : this.errorIn(entry, ending);
    entry.status = ending.status ?? (entry.error ? 'error' : 'ok');
    entry.durationMs = ending.durationMs ?? (at === null || entry.startedAt === null ? null : at - entry.startedAt);
    this.stopWaiting(entry);
  }

  private errorIn(entry: ToolEntry, { result, status }: Ending): ToolEntry['error'] {
    try {
      const failed = status ? status === 'error' : this.isToolError(result, entry);
      return failed ? errorInResult(result) : null;
    } catch (error) {
      return { name: 'UsageError', message: `isToolError threw: ${toTraceError(error).message}` };
    }
  }

  private add(call: RequestedCall, tick: number, place: Place): ToolEntry {
    const entry = new ToolEntry(this.entries.length, call.name, tick, place);
    entry.rawArgs = call.rawArgs;
    entry.args = call.args === undefined && call.rawArgs === undefined ? {} : call.args;
    entry.executedBy = call.executedBy ?? 'client';
    entry.step = this.progress.step;
    entry.turn = this.progress.turn;
    this.entries.push(entry);
    return entry;
  }

  private reported(call: RequestedCall, bit: number, parent: ToolEntry | undefined): ToolEntry | undefined {
    const isUnstarted = (entry: ToolEntry): boolean => entry.name === call.name && !(entry.startedBy & bit);
    const sharingId = call.id ? this.byId.get(call.id) : undefined;
    const latest = sharingId?.at(-1)!.requestedTick;
    const byId =
      sharingId?.find(
        (entry) =>
          entry.parent === parent &&
          entry.parent !== sharingId.at(-1)!.parent &&
          entry.finishedTick === null &&
          isUnstarted(entry),
      ) ?? sharingId?.find((entry) => entry.requestedTick === latest && isUnstarted(entry));
    if (byId) return byId;
    // One witness inside another: a wrapped tool that calls the MCP tool of the same name.
    if (parent && parent.finishedTick === null && isUnstarted(parent)) return parent;

    const waiting = this.waiting.size > 0 ? this.waiting.get(call.name) : undefined;
    return waiting && sameCall(waiting, call, parent, isUnstarted);
  }

  private noteRequest(entry: ToolEntry, call: RequestedCall, reply: Reply): void {
    entry.requestedTick = Math.min(entry.requestedTick, reply.tick);
    entry.agent ??= reply.agent;
    entry.parent ??= reply.parent;
    entry.rawArgs ??= call.rawArgs;
    if (entry.requestedBy !== 0 || call.args === undefined) return;
    const received = entry.args;
    entry.args = call.args;
    noteReceived(entry, received);
  }

  private identify(entry: ToolEntry, id: string): void {
    entry.id ??= id;
    const sharingId = this.byId.get(id);
    if (!sharingId) return void this.byId.set(id, [entry]);
    if (sharingId.includes(entry)) return;
    // Finished calls of earlier replies no longer need their id, and keeping them would make reuse quadratic.
    const isBeside = (old: ToolEntry): boolean => old.parent !== entry.parent && old.parent?.finishedTick === null;
    const kept = sharingId.filter(
      (old) => old.requestedTick === entry.requestedTick || old.finishedTick === null || isBeside(old),
    );
    this.byId.set(id, [...kept, entry]);
  }

  private wait(entry: ToolEntry): void {
    const waiting = this.waiting.get(entry.name);
    if (waiting) waiting.add(entry);
    else this.waiting.set(entry.name, new Set([entry]));
  }

  private stopWaiting(entry: ToolEntry): void {
    if (this.waiting.size === 0) return;
    const waiting = this.waiting.get(entry.name);
    if (waiting?.delete(entry) && waiting.size === 0) this.waiting.delete(entry.name);
  }
}

/** What the tool received is what the agent did. Positional parameters say less than the model's object, though. */
function noteReceived(entry: ToolEntry, received: unknown): void {
  if (!isRecord(received) || canonical(received) === canonical(entry.args)) return;
  if (entry.requestedBy !== 0 || entry.startedBy !== 0) entry.requestedArgs ??= entry.args;
  entry.args = received;
}

/** Of the entries that could be this call: the one with its id, else its arguments, else the most values in common. */
function sameCall(
  entries: Iterable<ToolEntry>,
  call: RequestedCall,
  parent: ToolEntry | undefined,
  isEligible: (entry: ToolEntry) => boolean = (entry) => entry.name === call.name,
): ToolEntry | undefined {
  let best;
  let bestScore = -1;
  let args;
  for (const entry of entries) {
    if (!isEligible(entry)) continue;
    if (call.id && entry.id === call.id && (!parent || !entry.parent || entry.parent === parent)) return entry;
    if (parent !== undefined && entry.parent !== parent) continue;
    const idsDiffer = call.id && entry.id !== undefined;
    if (canonical(entry.args) === (args ??= canonical(call.args))) {
      if (!idsDiffer) return entry;
      if (bestScore < Infinity) [best, bestScore] = [entry, Infinity];
    } else if (!idsDiffer) {
      const score = valuesInCommon(entry.args, call.args);
      if (score > bestScore) [best, bestScore] = [entry, score];
    }
  }
  return best;
}

function valuesInCommon(a: unknown, b: unknown): number {
  const valuesOf = (args: unknown): string[] =>
    (typeof args === 'object' && args !== null ? Object.values(args) : [args]).map(canonical);
  const inA = new Set(valuesOf(a));
  return valuesOf(b).filter((value) => inA.has(value)).length;
}
