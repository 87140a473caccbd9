import { toTraceError } from '../errors/errors.ts';
import type { RequestedCall, ToolEndEvent, Witness } from '../trace/events.ts';
import { canonical, isRecord, isThenable, isUnknown } from '../util/values.ts';
import { CallIndex, unfinishedBefore } from './call-index.ts';
import type { CallEnding, Place } from './events.ts';
import { pendingAt, PendingCalls } from './pending-calls.ts';
import { parentAt, ToolEntry } from './tool-entry.ts';
import { brokenIsToolError, errorInResult, type IsToolError, reportsFailure } from './tool-errors.ts';

/** The model reply that asks for calls. */
export interface RequestingReply extends Place {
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

/** What the copy of a result no longer shows: that it was an Error, or had a getter such as a Response's `ok`. */
type CopiedEnding = CallEnding & { returnedError: boolean; saysFailed: boolean };

/** How far ahead an equal request is looked for. */
const MOST_PASSED_OVER = 64;

/** Tool calls in order, with the reports of different witnesses joined. Values must already be copies. */
export class ToolLedger {
  readonly entries: ToolEntry[] = [];
  private readonly byId = new CallIndex();
  /** By name, for results that come without an id. */
  private readonly withoutId = new CallIndex();
  private readonly withId = new CallIndex();
  /** By name, the calls that a witness without ids may yet start. */
  private readonly waiting = new Map<string, PendingCalls>();
  /** The calls that succeeded, but that the agent answered with this error. */
  private readonly contradicted = new Map<ToolEntry, CopiedEnding>();
  private lastStarted: ToolEntry | undefined;
  private readonly progress: Progress;
  private readonly isToolError: IsToolError | undefined;

  constructor(progress: Progress, isToolError: IsToolError | undefined) {
    this.progress = progress;
    this.isToolError = isToolError;
  }

  /** The latest call with this id, at `place` if one is given. Sub-agents may use the same ids as others. */
  find(id: string, place?: Place): ToolEntry | undefined {
    return this.byId.latest(id, place)?.entries.at(-1);
  }

  /** A model reply asks for calls. Under streaming, some may have started already. */
  request(calls: readonly RequestedCall[], witness: Witness, reply: RequestingReply): void {
    let first = reply.firstIndex;
    while (reply.isLate && first > 0 && isSeenByWrapperAlone(this.entries[first - 1]!)) first--;
    const isUnrequested = (entry: ToolEntry): boolean => !entry.requestedBy.includes(witness);
    const begun = new PendingCalls(this.entries.slice(first).filter(isUnrequested));
    for (const call of calls) {
      const seen = begun.entries.length > 0 ? begun.match(call, reply, witness, isUnrequested) : undefined;
      const entry = seen ?? this.add(call, reply.tick, reply);
      if (seen) this.noteRequest(seen, call, reply);
      entry.step = reply.step;
      entry.namespace ??= call.namespace;
      entry.agent = call.agent ?? entry.agent;
      entry.requestedBy.push(witness);
      if (call.id) this.identify(entry, call.id);
      if (entry.executedBy === 'client' || !call.id) (call.id ? this.withId : this.withoutId).add(entry.name, entry);
      if (!seen && entry.executedBy === 'client') this.wait(entry);
    }
  }

  /** Takes up a call that a model asked for before this run. */
  restore(call: RequestedCall, place: Place): ToolEntry {
    const entry = this.add(call, ++this.progress.tick, place);
    entry.step = null;
    entry.requestedBy.push('framework');
    if (call.id) this.identify(entry, call.id);
    if (entry.executedBy === 'client') this.wait(entry);
    return entry;
  }

  /** A call begins. It joins the call that other witnesses have reported, if there is one. */
  start(call: RequestedCall, witness: Witness, place: Place, at: number | null): ToolEntry {
    if (witness === 'framework' && call.id) this.takeUp(call.id, call.name, place);
    let entry = this.reported(call, witness, place);
    if (entry?.startedBy.length === 0 && !call.id) entry = this.pickAmongIdenticalRequests(entry);
    if (entry) {
      noteReceived(entry, call.args);
      entry.agent ??= place.agent;
      if (place.parent !== entry) entry.parent ??= parentAt(place);
    } else {
      entry = this.add(call, ++this.progress.tick, place);
      if (witness !== 'wrapper') this.wait(entry);
    }
    if (call.id) this.identify(entry, call.id);
    if (entry.state !== 'ended') entry.state = 'started';
    entry.startedBy.push(witness);
    entry.startedAt ??= at;
    if (entry.wasRequested) this.lastStarted = entry;
    return entry;
  }

  /**
   * The call that a result is for, unless this witness has ended it already. A call at `place` is preferred. With
   * `step`, only the calls of that reply are considered.
   */
  awaiting(
    { id, name }: Pick<ToolEndEvent, 'id' | 'name'>,
    witness: Witness,
    place?: Place,
    step?: number,
  ): ToolEntry | undefined {
    const isOpen = (entry: ToolEntry): boolean => !entry.endedBy.includes(witness);
    if (step !== undefined) {
      const asked = this.entries.filter((it) => it.step === step && it.requestedBy.includes(witness) && isOpen(it));
      return asked.find((it) => it.id === id) ?? asked.find((it) => it.name === name);
    }
    const openIn = (index: CallIndex, key: string, mayBeOlder: boolean): ToolEntry | undefined => {
      const batch = (place && index.latest(key, place)) ?? index.latest(key);
      const [entry] = batch?.open(`${witness} result`, isOpen) ?? [];
      return entry ?? (batch && mayBeOlder ? unfinishedBefore(batch) : undefined);
    };
    // The wire repeats old results, so by id it gets the latest reply only.
    if (id && this.byId.latest(id)) return openIn(this.byId, id, witness !== 'wire');
    if (name === undefined) return undefined;
    return openIn(this.withoutId, name, true) ?? (id ? undefined : openIn(this.withId, name, false));
  }

  /** The first witness to see the end is the nearest to the tool, so later ones change only what they state outright. */
  end(entry: ToolEntry, given: CopiedEnding, witness: Witness, at: number | null): void {
    const ending = witness === 'wire' ? this.answerAmongIdenticalRequests(entry, given) : given;
    const hadEnded = entry.state === 'ended';
    // It had not run while it waited, but its answer may come from a body that nothing saw.
    if (entry.state === 'requested' && entry.approval === 'pending' && ending.status !== 'denied')
      entry.executed = null;
    entry.state = 'ended';
    entry.endedBy.push(witness);
    if (ending.executed !== undefined && !entry.reachedWrapper) entry.executed = ending.executed;
    // A body that returned a stream had not ended then, and only a later witness knows how it did.
    const isFuller =
      entry.status === 'ok' && isUnknown(entry.result) && (ending.threw || ending.error || ending.result !== undefined);
    if (hadEnded && !isFuller) {
      if (!ending.status || ending.status === 'ok' || witness === 'wire' || entry.denials) return;
      entry.status = ending.status;
      entry.error ??= this.errorOf(entry, ending);
      return;
    }

    entry.result = ending.result;
    entry.error = this.errorOf(entry, ending);
    entry.status = ending.status ?? (entry.error ? 'error' : 'ok');
    if (hadEnded && witness === 'wire') return;
    entry.mayHaveFailed = witness === 'wire' && this.mayBeCaughtError(entry, ending);
    entry.finishedTick = ++this.progress.tick;
    entry.durationMs = ending.durationMs ?? (at === null || entry.startedAt === null ? null : at - entry.startedAt);
  }

  /** A loop that catches a tool's error tells the model of it in plain text, which reads like any other result. */
  private mayBeCaughtError({ executed, executedBy }: ToolEntry, { result, status, hasErrorFlag }: CallEnding): boolean {
    const isUnseen = executed === null && executedBy === 'client';
    return isUnseen && typeof result === 'string' && !status && !hasErrorFlag && !this.isToolError;
  }

  private errorOf(
    entry: ToolEntry,
    { result, status, error, threw, returnedError, saysFailed }: CopiedEnding,
  ): ToolEntry['error'] {
    if (threw || error) return toTraceError(error);
    const describe = returnedError ? toTraceError : errorInResult;
    if (status) return status === 'error' ? describe(result) : null;
    if (!this.isToolError) return returnedError || saysFailed || reportsFailure(result) ? describe(result) : null;
    try {
      const failed = this.isToolError(result, { name: entry.name, args: entry.args });
      if (isThenable(failed)) return brokenIsToolError('must not be async.');
      return failed ? describe(result) : null;
    } catch (cause) {
      return brokenIsToolError(`threw: ${toTraceError(cause).message}`);
    }
  }

  private add(call: RequestedCall, tick: number, place: Place): ToolEntry {
    const entry = new ToolEntry(this.entries.length, call.name, tick, place);
    entry.rawArgs = call.rawArgs;
    entry.args = call.args === undefined && call.rawArgs === undefined ? {} : call.args;
    entry.executedBy = call.executedBy ?? 'client';
    if (call.approval) entry.noteApproval(call.approval);
    entry.step = this.progress.step;
    entry.turn = this.progress.turn;
    this.entries.push(entry);
    return entry;
  }

  /** A framework starts a paused call afresh. It may run a requested one under a repaired name, or a name of its own. */
  private takeUp(id: string, name: string, place: Place): void {
    const entry = this.find(id, place);
    if (entry?.state === 'paused' && entry.name === name) entry.startedBy = [];
    if (entry?.state !== 'requested') return;
    if (this.byId.latest(id, place)!.entries.some((other) => other.name === name)) return;
    entry.name = name;
    this.wait(entry);
  }

  private reported(call: RequestedCall, witness: Witness, place: Place): ToolEntry | undefined {
    const parent = parentAt(place);
    const batch = call.id ? (this.byId.latest(call.id, place) ?? this.byId.latest(call.id)) : undefined;
    const isNew = (entry: ToolEntry): boolean => !entry.startedBy.includes(witness);
    // An agent may record a call after the event, but a framework's start is never that of a call which has ended.
    const isOpen = (entry: ToolEntry): boolean => isNew(entry) && (witness !== 'framework' || entry.state !== 'ended');
    const isWaiting = (entry: ToolEntry): boolean => isNew(entry) && entry.state !== 'ended' && !entry.reachedWrapper;
    const found =
      batch?.match(call, place, witness, isOpen) ?? this.waiting.get(call.name)?.match(call, place, witness, isWaiting);
    // While a model is being asked inside the parent, a call that starts there belongs to the reply that is streaming.
    if (parent?.openModelRequests) return found?.parent === parent ? found : undefined;
    // One witness inside another: a wrapped tool that calls the MCP tool of the same name.
    return found ?? (parent?.name === call.name && parent.state !== 'ended' && isNew(parent) ? parent : undefined);
  }

  /** Of two equal requests in one reply, one that the agent has gone past was refused, and it is the other that runs. */
  private pickAmongIdenticalRequests(entry: ToolEntry): ToolEntry {
    const last = this.lastStarted;
    if (!last || last.index < entry.index || last.requestedTick !== entry.requestedTick) return entry;
    const isTwin = (other: ToolEntry): boolean => other.state === 'requested' && areIdentical(other, entry);
    return this.entries.slice(last.index + 1, last.index + MOST_PASSED_OVER).find(isTwin) ?? entry;
  }

  /** A wrapper cannot tell which of two equal requests it serves. If the answers show it was the other, they change places. */
  private answerAmongIdenticalRequests(entry: ToolEntry, answer: CopiedEnding): CopiedEnding {
    const hasRun = entry.startedBy.join() === 'wrapper' && entry.status === 'ok';
    if (!hasRun && (entry.state !== 'requested' || this.contradicted.size === 0)) return answer;
    // `isToolError` is written for the tool's own results, so it sees the agent's answer only where that decides something.
    const near = this.entries.slice(Math.max(0, entry.index - MOST_PASSED_OVER), entry.index + MOST_PASSED_OVER);
    if (!near.some((other) => other !== entry && areIdentical(other, entry))) return answer;
    const isFailure = this.errorOf(entry, answer) !== null;
    if (hasRun && isFailure && !this.refuseEarlierTwin(entry, answer)) this.contradicted.set(entry, answer);
    if (hasRun || isFailure) return answer;
    const [twin, refusal = answer] = [...this.contradicted].find(([other]) => areIdentical(other, entry)) ?? [];
    if (twin && this.contradicted.delete(twin)) [entry.id, twin.id] = [twin.id, entry.id];
    return refusal;
  }

  private refuseEarlierTwin(entry: ToolEntry, refusal: CopiedEnding): boolean {
    const twin = this.entries
      .slice(Math.max(0, entry.index - MOST_PASSED_OVER), entry.index)
      .find(
        (other) =>
          other.state === 'ended' &&
          other.status === 'ok' &&
          other.startedBy.length === 0 &&
          areIdentical(other, entry),
      );
    if (!twin) return false;
    [entry.id, twin.id, twin.state] = [twin.id, entry.id, 'requested'];
    this.end(twin, refusal, 'wire', null);
    return true;
  }

  private noteRequest(entry: ToolEntry, call: RequestedCall, reply: RequestingReply): void {
    entry.requestedTick = Math.min(entry.requestedTick, reply.tick);
    entry.agent ??= reply.agent;
    entry.parent ??= parentAt(reply);
    entry.rawArgs ??= call.rawArgs;
    if (entry.wasRequested || call.args === undefined) return;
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
    pendingAt(this.waiting, entry.name).entries.push(entry);
  }
}

const areIdentical = (a: ToolEntry, b: ToolEntry): boolean =>
  a.name === b.name && a.requestedTick === b.requestedTick && canonical(a.args) === canonical(b.args);

const isSeenByWrapperAlone = (entry: ToolEntry): boolean =>
  entry.reachedWrapper && entry.startedBy.length === 1 && !entry.wasRequested;

/** What the tool received is what the agent did. Positional parameters say less than the model's object, though. */
function noteReceived(entry: ToolEntry, received: unknown): void {
  if (!isRecord(received) || canonical(received) === canonical(entry.args)) return;
  if (entry.wasRequested || entry.startedBy.length > 0) entry.requestedArgs ??= entry.args;
  entry.args = received;
}
