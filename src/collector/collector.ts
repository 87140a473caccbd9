import type * as Events from '../trace/events.ts';
import type { Gap, Message, Metadata, Metrics, ModelCall, ToolCall, ToolDefinition, Trace } from '../trace/trace.ts';
import { addEvent } from './add-event.ts';
import { modelCallOf, repricedMetrics, toolCallOf, toolCallsOf, traceOf, withoutPlaceholders } from './assemble.ts';
import type { CallView, CollectorEvent, Place } from './events.ts';
import type { Prices } from './prices.ts';
import { type CollectorOptions, RunState } from './run-state.ts';
import type { ToolFacts } from './tool-catalog.ts';
import { entryOf } from './tool-entry.ts';

export type { CollectorOptions };

const TOP: Place = { parent: undefined, agent: null };

/** Folds events into a trace. `add` alone changes it; the other members answer questions about the run so far. */
export class Collector {
  readonly #state: RunState;

  /** Events of an `imported` trace are not copied, and have only the times that they state. */
  constructor(options: CollectorOptions = {}, source: Trace['source'] = 'live') {
    this.#state = new RunState(options, source);
  }

  /** Gives the call that the event starts, or that it is the first to end. `around` is where it happened. */
  add(event: CollectorEvent, around: Place = TOP): CallView | undefined {
    return addEvent(this.#state, event, around);
  }

  get prices(): Prices | undefined {
    return this.#state.prices;
  }

  get source(): Trace['source'] {
    return this.#state.source;
  }

  get input(): unknown {
    return this.#state.input;
  }

  get metadata(): Metadata {
    return this.#state.metadata;
  }

  get messages(): readonly Message[] {
    return this.#state.messages.entries;
  }

  get calls(): readonly CallView[] {
    return this.#state.tools.entries;
  }

  /** How many model calls have had their reply. */
  get steps(): number {
    return this.#state.models.entries.length;
  }

  /** Whether the agent has been seen to go through any wrapper. */
  get hasEnteredWrapper(): boolean {
    return this.#state.catalog.entered.size > 0;
  }

  get hasEnded(): boolean {
    return this.#state.end !== undefined;
  }

  /** Whether any witness has begun a model call and not ended it. */
  get hasOpenModelCall(): boolean {
    return this.#state.models.isWaiting;
  }

  /** Whether a request has gone over the wire and had no answer yet. */
  get hasRequestInFlight(): boolean {
    return this.#state.models.inFlight > 0;
  }

  /** The latest call with this id, at `place` if one is given. */
  findCall(id: string, place?: Place): CallView | undefined {
    return this.#state.tools.find(id, place);
  }

  /** The call with this id that an earlier turn left waiting for approval, unless this run has one by now. */
  pendingCall(id: string): Events.RequestedCall | undefined {
    return this.#state.pendingCall(id);
  }

  /** The client's calls at a place that have not ended. */
  openCallsAt({ parent }: Place): CallView[] {
    return this.calls.filter((it) => it.state !== 'ended' && it.parent === parent && it.executedBy === 'client');
  }

  /** The call that a result on the wire is for, unless the wire has ended it already. */
  callAwaiting(result: Pick<Events.ToolEndEvent, 'id' | 'name'>, place?: Place, step?: number): CallView | undefined {
    return this.#state.tools.awaiting(result, 'wire', place, step);
  }

  /** The gaps that have been reported. Others are known only once the run has ended. */
  get statedGaps(): Iterable<Gap> {
    return this.#state.gaps.values();
  }

  /** A call that starts before any reply has asked for it belongs to the reply that is streaming, if one is. */
  requestedTickOf(call: CallView): number {
    const { wasRequested, requestedTick, parent } = entryOf(call);
    const streaming = wasRequested || !this.#state.models.isWaiting ? undefined : this.#state.models.openTickAt(parent);
    return Math.min(requestedTick, streaming ?? Infinity);
  }

  factsOf(tool: string): ToolFacts {
    return this.#state.catalog.factsOf(tool);
  }

  /** The tools that were declared, offered or wrapped. */
  tools(): ToolDefinition[] {
    return this.#state.catalog.definitions([]);
  }

  toolCall(call: CallView): ToolCall {
    return toolCallOf(this.#state, call);
  }

  toolCalls(): readonly ToolCall[] {
    return toolCallsOf(this.#state);
  }

  /** Steps are counted from 1. */
  modelCall(step: number): ModelCall | undefined {
    return modelCallOf(this.#state, step);
  }

  /** The same call's model alone, which needs no pricing. */
  modelAt(step: number): string | null {
    return this.#state.models.entries[step - 1]?.model ?? null;
  }

  /** The run's totals with another model name, for calls that have none, or other prices. */
  repriced(model: string | undefined, prices = this.prices): Metrics {
    return repricedMetrics(this.#state, model, prices);
  }

  /** The end without totals that were added up from a script's made-up counts. */
  withoutPlaceholders(end: Events.RunEndEvent): Events.RunEndEvent {
    return withoutPlaceholders(this.#state, end);
  }

  trace(moreGaps: readonly Gap[] = []): Trace {
    return traceOf(this.#state, moreGaps);
  }
}
