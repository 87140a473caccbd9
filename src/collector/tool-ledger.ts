import { toTraceError } from '../errors/errors.ts';
import type { RequestedCall, ToolEndEvent, Witness } from '../trace/events.ts';
import { canonical, isRecord, isThenable, isUnknown } from '../util/values.ts';
import { CallIndex, unfinishedBefore } from './call-index.ts';
import { CallLine, lineAt } from './call-line.ts';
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
const FRAMEWORK = bitOf('framework');

/** Tool calls in order, with the reports of different witnesses joined. Values must already be copies. */
export class ToolLedger {
  readonly entries: ToolEntry[] = [];
  private readonly byId = new CallIndex();
  /** By name, for results that come without an id. */
  private readonly withoutId = new CallIndex();
  private readonly withId = new CallIndex();
  /** By name, the calls that a witness without ids may yet start. */
  private readonly waiting = new Map<string, CallLine>();
  private lastStarted: ToolEntry | undefined;
  private readonly progress: Progress;
  private readonly isToolError: IsToolError;

  constructor(progress: Progress, isToolError: IsToolError) {
    this.progress = progress;
    this.isToolError = isToolError;
  }

  /** The latest call with this id, at `place` if one is given. Sub-agents may use the same ids as others. */
  find(id: string, place?: Place): ToolEntry | undefined {
    return this.byId.latest(id, place)?.entries.at(-1);
  }

  /** The client's calls at a place that have not ended. */
  unfinishedAt({ parent }: Place): ToolEntry[] {
    return this.entries.filter((it) => it.finishedTick === null && it.parent === parent && it.executedBy === 'client');
  }

  /** A model reply asks for calls. Under streaming, some may have started already. */
  request(calls: readonly RequestedCall[], witness: Witness, reply: Reply): void {
    const bit = bitOf(witness);
    let first = reply.firstIndex;
    while (reply.isLate && this.entries[first - 1]?.startedBy === WRAPPER && !this.entries[first - 1]!.requestedBy)
      first--;
    const isUnrequested = (entry: ToolEntry): boolean => !(entry.requestedBy & bit);
    const begun = new CallLine(this.entries.slice(first).filter(isUnrequested));
    for (const call of calls) {
      const seen = begun.entries.length > 0 ? begun.match(call, reply.parent, bit, isUnrequested) : undefined;
      const entry = seen ?? this.add(call, reply.tick, reply);
      if (seen) this.noteRequest(seen, call, reply);
      entry.step = reply.step;
      entry.requestedBy |= bit;
      if (call.id) this.identify(entry, call.id);
      if (entry.executedBy === 'client' || !call.id) (call.id ? this.withId : this.withoutId).add(entry.name, entry);
      if (!seen && entry.executedBy === 'client') this.wait(entry);
    }
  }

  /** A call begins. It joins the call that other witnesses have reported, if there is one. */
  start(call: RequestedCall, witness: Witness, place: Place, at: number | null): ToolEntry {
    const bit = bitOf(witness);
    let entry = this.reported(call, bit, place);
    if (entry?.startedBy === 0 && !call.id) entry = this.notPassedOver(entry);
    if (entry) {
      noteReceived(entry, call.args);
      entry.agent ??= place.agent;
      if (place.parent !== entry) entry.parent ??= place.parent;
    } else {
      entry = this.add(call, ++this.progress.tick, place);
      if (witness !== 'wrapper') this.wait(entry);
    }
    if (call.id) this.identify(entry, call.id);
    entry.startedBy |= bit;
    entry.startedAt ??= at;
    if (entry.requestedBy !== 0) this.lastStarted = entry;
    return entry;
  }

  /** A framework may run a requested call under another name: a repaired one, or its own for a provider's tool. */
  rename(id: string, name: string, place: Place): void {
    const entry = this.find(id, place);
    if (entry?.startedBy !== 0 || entry.finishedTick !== null) return;
    if (entry.name === name || this.byId.latest(id, place)!.entries.some((other) => other.name === name)) return;
    entry.name = name;
    this.wait(entry);
  }

  /** The call that a result is for, unless this witness has ended it already. One at `place` comes first, or one of `step` alone. */
  awaiting(
    { id, name }: Pick<ToolEndEvent, 'id' | 'name'>,
    witness: Witness,
    place?: Place,
    step?: number,
  ): ToolEntry | undefined {
    const bit = bitOf(witness);
    if (step !== undefined) {
      const asked = this.entries.filter((it) => it.step === step && it.requestedBy & bit && !(it.endedBy & bit));
      return asked.find((it) => it.id === id) ?? asked.find((it) => it.name === name);
    }
    const openIn = (index: CallIndex, key: string, mayBeOlder: boolean): ToolEntry | undefined => {
      const batch = (place && index.latest(key, place)) ?? index.latest(key);
      const [entry] = batch?.open(-bit, (it) => !(it.endedBy & bit)) ?? [];
      return entry ?? (batch && mayBeOlder ? unfinishedBefore(batch) : undefined);
    };
    // The wire repeats old results, so by id it gets the latest reply only.
    if (id && this.byId.latest(id)) return openIn(this.byId, id, witness !== 'wire');
    if (name === undefined) return undefined;
    return openIn(this.withoutId, name, true) ?? (id ? undefined : openIn(this.withId, name, false));
  }

  /** The first witness to see the end is the nearest to the tool, so later ones change only what they state outright. */
  end(entry: ToolEntry, ending: Ending, witness: Witness, at: number | null): void {
    entry.endedBy |= bitOf(witness);
    if (ending.executed !== undefined && !(entry.startedBy & bitOf('wrapper'))) entry.executed = ending.executed;
    // A body that returned a stream had not ended then, and only a later witness knows how it did.
    const isFuller =
      entry.status === 'ok' && isUnknown(entry.result) && (ending.threw || ending.error || ending.result !== undefined);
    if (entry.finishedTick !== null && !isFuller) {
      if (!ending.status || ending.status === 'ok' || witness === 'wire') return;
      entry.status = ending.status;
      entry.error ??= this.errorOf(entry, ending);
      return;
    }

    entry.result = ending.result;
    entry.error = this.errorOf(entry, ending);
    entry.status = ending.status ?? (entry.error ? 'error' : 'ok');
    if (entry.finishedTick !== null && witness === 'wire') return;
    entry.finishedTick = ++this.progress.tick;
    entry.durationMs = ending.durationMs ?? (at === null || entry.startedAt === null ? null : at - entry.startedAt);
  }

  private errorOf(entry: ToolEntry, { result, status, error, threw }: Ending): ToolEntry['error'] {
    if (threw || error) return toTraceError(error);
    try {
      const failed = status ? status === 'error' : this.isToolError(result, entry);
      if (isThenable(failed)) return { name: 'UsageError', message: 'isToolError must not be async.' };
      return failed ? errorInResult(result) : null;
    } catch (cause) {
      return { name: 'UsageError', message: `isToolError threw: ${toTraceError(cause).message}` };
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

  private reported(call: RequestedCall, bit: number, place: Place): ToolEntry | undefined {
    const { parent } = place;
    const batch = call.id ? (this.byId.latest(call.id, place) ?? this.byId.latest(call.id)) : undefined;
    // An agent may record a call after the event, but a framework's start is never that of a call which has ended.
    const isOpen = (entry: ToolEntry): boolean =>
      !(entry.startedBy & bit) && (bit !== FRAMEWORK || entry.finishedTick === null);
    const isWaiting = (entry: ToolEntry): boolean =>
      entry.finishedTick === null && !(entry.startedBy & (bit | WRAPPER));
    const found =
      batch?.match(call, parent, bit, isOpen) ?? this.waiting.get(call.name)?.match(call, parent, bit, isWaiting);
    if (parent?.asking) return found?.parent === parent ? found : undefined;
    // One witness inside another: a wrapped tool that calls the MCP tool of the same name.
    return (
      found ??
      (parent?.finishedTick === null && parent.name === call.name && !(parent.startedBy & bit) ? parent : undefined)
    );
  }

  /** Of two equal requests in one reply, one that the agent has gone past was refused, and it is the other that runs. */
  private notPassedOver(entry: ToolEntry): ToolEntry {
    const last = this.lastStarted;
    if (!last || last.index < entry.index || last.requestedTick !== entry.requestedTick) return entry;
    const isTwin = (other: ToolEntry): boolean =>
      other.name === entry.name &&
      other.requestedTick === entry.requestedTick &&
      other.startedBy === 0 &&
      other.finishedTick === null &&
      canonical(other.args) === canonical(entry.args);
    return this.entries.slice(last.index + 1, last.index + 64).find(isTwin) ?? entry;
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
    if (entry.id === id) return;
    entry.id ??= id;
    this.byId.add(id, entry);
  }

  private wait(entry: ToolEntry): void {
    lineAt(this.waiting, entry.name).entries.push(entry);
  }
}

/** What the tool received is what the agent did. Positional parameters say less than the model's object, though. */
function noteReceived(entry: ToolEntry, received: unknown): void {
  if (!isRecord(received) || canonical(received) === canonical(entry.args)) return;
  if (entry.requestedBy !== 0 || entry.startedBy !== 0) entry.requestedArgs ??= entry.args;
  entry.args = received;
}
