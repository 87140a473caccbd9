import { toTraceError } from '../errors/errors.ts';
import type * as Events from '../trace/events.ts';
import { finalAnswer } from '../trace/final-answer.ts';
import { withSent } from '../trace/sent.ts';
import { snapshot } from '../trace/snapshot.ts';
import { seal } from '../trace/stored.ts';
import {
  APPROVALS,
  type Attempt,
  type Gap,
  type Handoff,
  type Message,
  type Metadata,
  type Metrics,
  type ModelCall,
  type ToolCall,
  type ToolDefinition,
  type Trace,
  TRACE_VERSION,
} from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { isError } from '../util/values.ts';
import type { CallEnding, CallView, CollectorEvent, Place } from './events.ts';
import { impliedGaps, lastUnanswered } from './implied-gaps.ts';
import { MainDialogue, type SideRequests } from './main-dialogue.ts';
import { ModelLedger } from './model-ledger.ts';
import type { Prices } from './prices.ts';
import { runMetrics } from './run-metrics.ts';
import { SentLedger } from './sent-ledger.ts';
import { outputCall } from './structured-output.ts';
import { ToolCatalog, type ToolFacts } from './tool-catalog.ts';
import { entryOf } from './tool-entry.ts';
import { type IsToolError, inheritsFailure } from './tool-errors.ts';
import { type Progress, ToolLedger } from './tool-ledger.ts';
import { measured } from './usage.ts';
import { hasWrittenCall, writtenCallReason } from './written-calls.ts';

/** How events are read. */
export interface CollectorOptions {
  prices?: Prices | undefined;
  /** Decides whether a result is a failure, in place of the usual signs such as `isError` and `ok: false`. */
  isToolError?: IsToolError | undefined;
  metadata?: Metadata | undefined;
}

// Ids need only differ, and loading `crypto` for them would cost a test file more than its runs do.
const ID_PREFIX = Math.floor(now()).toString(36) + Math.random().toString(36).slice(2, 10);
let traceCount = 0;

export const newTraceId = (): string => `${ID_PREFIX}-${++traceCount}`;

const TOP: Place = { parent: undefined, agent: null };

/** Folds events into a trace. `add` alone changes it; the other members answer questions about the run so far. */
export class Collector {
  readonly prices: Prices | undefined;
  readonly #progress: Progress = { tick: 0, step: null, turn: 1 };
  readonly #catalog = new ToolCatalog();
  readonly #tools: ToolLedger;
  readonly #models: ModelLedger;
  readonly #messages: Message[] = [];
  readonly #dialogue = new MainDialogue();
  readonly #sent = new SentLedger();
  readonly #attempts: Attempt[] = [];
  readonly #handoffs: Handoff[] = [];
  readonly #gaps = new Map<string, Gap>();
  #pending = new Map<unknown, Events.RequestedCall>();
  /** The steps whose text looks like a tool call. */
  readonly #writtenCalls = new Set<number>();
  #source: Trace['source'];
  #hasEmptyScript = false;
  #id: string | undefined;
  #input: unknown;
  #metadata: Metadata;
  #startedAt: number | null = null;
  #end: Events.RunEndEvent | undefined;
  #agentActed = false;

  /** Events of an `imported` trace are not copied, and have only the times that they state. */
  constructor(options: CollectorOptions = {}, source: Trace['source'] = 'live') {
    this.prices = options.prices;
    this.#source = source;
    this.#metadata = snapshot(options.metadata ?? {}) as Metadata;
    this.#tools = new ToolLedger(this.#progress, options.isToolError);
    this.#models = new ModelLedger(this.#progress, this.#tools.entries);
  }

  /** Gives the call that the event starts, or that it is the first to end. `around` is where it happened. */
  add(event: CollectorEvent, around: Place = TOP): CallView | undefined {
    switch (event.type) {
      case 'call-end':
        return this.#endCall(event.call, event, event.witness, this.#now());
      case 'call-update':
        Object.assign(entryOf(event.call), event.change);
        break;
      case 'calls-pending':
        this.#pending = new Map(event.calls.map((call) => [call.id, call]));
        break;
      case 'tools-declared':
        this.#catalog.declare(event.tools);
        break;
      case 'tools-wrapped':
        this.#catalog.addWrappers(event);
        break;
      case 'request-read':
        if (!around.parent) this.#dialogue.add(event.witness, event.id, event.facts);
        break;
      case 'request-sent':
        this.#sent.add(event.request, this.#models.onWire(event.id));
        break;
      case 'placeholder-usage':
        this.#models.notePlaceholder(event.id, event.usage);
        break;
      case 'wrappers-entered':
        this.#catalog.entered = event.entered;
        break;
      case 'model-withdrawn':
        this.#models.withdraw(event.id);
        break;
      case 'source':
        this.#source = event.source;
        this.#hasEmptyScript = event.isEmpty === true;
        break;
      case 'progress':
        break;
      default:
        return this.#addTraceEvent(event, around);
    }
    return undefined;
  }

  get source(): Trace['source'] {
    return this.#source;
  }

  get input(): unknown {
    return this.#input;
  }

  get metadata(): Metadata {
    return this.#metadata;
  }

  get messages(): readonly Message[] {
    return this.#messages;
  }

  get calls(): readonly CallView[] {
    return this.#tools.entries;
  }

  /** How many model calls have had their reply. */
  get steps(): number {
    return this.#models.entries.length;
  }

  /** Whether the agent has been seen to go through any wrapper. */
  get hasEnteredWrapper(): boolean {
    return this.#catalog.entered.size > 0;
  }

  get hasEnded(): boolean {
    return this.#end !== undefined;
  }

  /** Whether any witness has begun a model call and not ended it. */
  get hasOpenModelCall(): boolean {
    return this.#models.isWaiting;
  }

  /** Whether a request has gone over the wire and had no answer yet. */
  get hasRequestInFlight(): boolean {
    return this.#models.inFlight > 0;
  }

  /** The latest call with this id, at `place` if one is given. */
  findCall(id: string, place?: Place): CallView | undefined {
    return this.#tools.find(id, place);
  }

  /** The call with this id that an earlier turn left waiting for approval, unless this run has one by now. */
  pendingCall(id: string): Events.RequestedCall | undefined {
    return this.#tools.find(id) ? undefined : this.#pending.get(id);
  }

  /** The client's calls at a place that have not ended. */
  openCallsAt({ parent }: Place): CallView[] {
    return this.calls.filter((it) => it.state !== 'ended' && it.parent === parent && it.executedBy === 'client');
  }

  /** The call that a result on the wire is for, unless the wire has ended it already. */
  callAwaiting(result: Pick<Events.ToolEndEvent, 'id' | 'name'>, place?: Place, step?: number): CallView | undefined {
    return this.#tools.awaiting(result, 'wire', place, step);
  }

  /** The gaps that have been reported. Others are known only once the run has ended. */
  get statedGaps(): Iterable<Gap> {
    return this.#gaps.values();
  }

  /** A call that starts before any reply has asked for it belongs to the reply that is streaming, if one is. */
  requestedTickOf(call: CallView): number {
    const { wasRequested, requestedTick, parent } = entryOf(call);
    const streaming = wasRequested || !this.#models.isWaiting ? undefined : this.#models.openTickAt(parent);
    return Math.min(requestedTick, streaming ?? Infinity);
  }

  factsOf(tool: string): ToolFacts {
    return this.#catalog.factsOf(tool);
  }

  /** The tools that were declared, offered or wrapped. */
  tools(): ToolDefinition[] {
    return this.#catalog.definitions([]);
  }

  toolCall(call: CallView): ToolCall {
    return entryOf(call).toCall(this.factsOf(call.name), this.#catalog.entered);
  }

  toolCalls(): readonly ToolCall[] {
    return Object.freeze(this.calls.map((call) => this.toolCall(call)));
  }

  /** Steps are counted from 1. */
  modelCall(step: number): ModelCall | undefined {
    const entry = this.#models.entries[step - 1];
    return entry?.toCall((entry.price ??= entry.priced(this.prices)));
  }

  /** The run's totals with another model name, for calls that have none, or other prices. */
  repriced(model: string | undefined, prices = this.prices): Metrics {
    const calls = this.#models.entries.map((entry) => entry.toCall(entry.priced(prices, model)));
    return this.#metrics(calls, this.#allGaps(this.#sideRequests()), prices, model);
  }

  trace(moreGaps: readonly Gap[] = []): Trace {
    const side = this.#sideRequests();
    const modelCalls = this.#models.entries
      .map(({ step }) => this.modelCall(step)!)
      .map((call) => {
        const text = side.steps.get(call.step);
        return text === undefined
          ? call
          : Object.freeze({ ...call, side: true as const, ...(text !== '' && { text }) });
      });
    const gaps = [...moreGaps, ...this.#allGaps(side)];
    const error = this.#end?.error ? toTraceError(this.#end.error) : null;
    const output = this.#end?.output;
    const messages = Object.freeze(side.leaveOut(this.#messages));
    return seal({
      version: TRACE_VERSION,
      id: (this.#id ??= newTraceId()),
      source: this.#source,
      input: this.#input,
      output,
      text: finalAnswer({ source: this.#source, output, messages, modelCalls }),
      metadata: this.#metadata,
      status: this.#end?.status ?? (error ? 'failed' : 'completed'),
      error,
      startedAt: this.#startedAt,
      messages,
      tools: Object.freeze(this.#catalog.definitions(this.#tools.entries)),
      toolCalls: this.toolCalls(),
      modelCalls: Object.freeze(
        withSent(modelCalls, this.#source === 'imported' ? undefined : this.#sent.sent(this.prices)),
      ),
      attempts: Object.freeze([...this.#attempts]),
      handoffs: Object.freeze([...this.#handoffs]),
      metrics: this.#metrics(modelCalls, gaps, this.prices),
      gaps: Object.freeze(gaps),
      rules: Object.freeze([]),
    });
  }

  #addTraceEvent(event: Events.TraceEvent, around: Place): CallView | undefined {
    const at = measured(event.at) ?? this.#now();
    const witness = event.witness ?? 'user';
    if (event.type !== 'run-end') this.#startedAt ??= at;
    switch (event.type) {
      case 'run-start':
        this.#id = event.id ?? this.#id;
        this.#input = this.#copy(event.input);
        this.#metadata = { ...this.#metadata, ...(this.#copy(event.metadata) as Metadata) };
        break;
      case 'message':
        this.#addMessage(event.role, event.text, ++this.#progress.tick);
        break;
      case 'tools':
        this.#catalog.offer(event.tools);
        break;
      case 'model-start':
        this.#models.start(event.id, witness, this.#placeOf(event, around), at);
        break;
      case 'model-call':
        this.#addReply(event, witness, this.#placeOf(event, around), at);
        break;
      case 'model-error': {
        const { id, model = null, status = null, message } = event;
        if (!this.#models.fail(id, witness)) break;
        const attempt = {
          model,
          ...(event.provider && { provider: event.provider }),
          status,
          message,
          tick: ++this.#progress.tick,
        };
        this.#attempts.push(attempt);
        this.#dialogue.noteFailure(`${witness}:${id}`, attempt);
        break;
      }
      case 'tool-start':
        return this.#addToolStart(event, witness, this.#placeOf(event, around), at);
      case 'tool-end':
        return this.#addToolEnd(event, witness, at);
      case 'tool-approval':
        return this.#addApproval(event, around, at);
      case 'handoff':
        this.#handoffs.push({ from: event.from ?? null, to: event.to, tick: ++this.#progress.tick });
        break;
      case 'gap':
        this.#addGap(event.missing, event.reason);
        break;
      case 'run-end': {
        // An agent may report its totals before the harness reports its end.
        const stated = Object.fromEntries(Object.entries(event).filter(([, value]) => value !== undefined));
        this.#end = { ...this.#end, ...stated, type: 'run-end', at: at ?? undefined };
        this.#endOutputCall(event.output);
      }
    }
    return undefined;
  }

  #endOutputCall(output: unknown): void {
    const call = outputCall(this.calls, output);
    if (!call || this.factsOf(call.name).isWrapped) return;
    entryOf(call).isBuiltIn = true;
    this.#endCall(call, { status: 'ok' }, 'wire', null);
  }

  #now(): number | null {
    return this.#source === 'imported' ? null : now();
  }

  #copy(value: unknown): unknown {
    return this.#source === 'imported' ? value : snapshot(value);
  }

  #placeOf(event: Pick<Events.ToolStartEvent, 'parentId' | 'agent'>, around: Place): Place {
    if (!event.parentId && !event.agent) return around;
    const parent = event.parentId ? this.#tools.find(event.parentId) : undefined;
    return { parent: parent ?? around.parent, agent: event.agent ?? around.agent };
  }

  #addGap(missing: Gap['missing'], reason: string): undefined {
    this.#gaps.set(`${missing}:${reason}`, { missing, reason });
  }

  #addMessage(role: Message['role'], text: string, tick: number): void {
    const messages = this.#messages;
    if (role === 'user' && this.#agentActed && messages.findLast((message) => message.role === 'user')) {
      this.#progress.turn++;
    }
    // The wire shows the system prompt only after the harness has noted the input, but it comes first.
    if (role === 'system' && !this.#agentActed && messages[0]?.role === 'user' && this.#source !== 'imported') {
      messages.unshift({ role, text, turn: 1, tick: 0 });
      return;
    }
    if (role !== 'system') this.#agentActed = role === 'assistant';
    messages.push({ role, text: typeof text === 'string' ? text : '', turn: this.#progress.turn, tick });
  }

  #addReply(event: Events.ModelCallEvent, witness: Events.Witness, place: Place, at: number | null): void {
    const entry = this.#models.finish(event, witness, place, at);
    this.#agentActed = true;
    // What a model says inside a tool is not said to the user.
    if (event.text && !entry.hasText && !entry.parent) this.#addMessage('assistant', event.text, entry.tick);
    entry.hasText ||= Boolean(event.text);
    const { id, text = '', toolCalls } = event;
    const hasCalls = Boolean(toolCalls?.length);
    this.#dialogue.noteReply(`${witness}:${id}`, { step: entry.step, tick: entry.tick, text, hasCalls });
    if (!hasCalls && hasWrittenCall(text, (name) => this.#catalog.has(name))) this.#writtenCalls.add(entry.step);
    if (!event.toolCalls?.length) return;
    const calls = event.toolCalls.map((call) => ({ ...call, args: this.#copy(call.args) }));
    this.#tools.request(calls, witness, entry);
  }

  #addToolStart(
    event: Events.ToolStartEvent,
    witness: Events.Witness,
    place: Place,
    at: number | null,
  ): CallView | undefined {
    if (typeof event.name !== 'string') return this.#addGap('calls', 'a tool-start event had no name.');
    const entry = this.#tools.start({ ...event, args: this.#copy(event.args) }, witness, place, at);
    const stated = event.executed === undefined ? witness !== 'wire' || null : event.executed;
    // A wrapper is nearest to the body, so it overrules what others have said.
    // So does the start of a call that was only taken not to run, because it was waiting for approval.
    const overrules = witness === 'wrapper' || (stated === true && entry.approval !== undefined);
    entry.executed = overrules ? stated : (entry.executed ?? stated);
    if (witness === 'wrapper') this.#catalog.entered.add(entry.name);
    if (witness === 'user' || witness === 'wire') this.#agentActed = true;
    return entry;
  }

  #addToolEnd(event: Events.ToolEndEvent, witness: Events.Witness, at: number | null): CallView | undefined {
    const entry = this.#tools.awaiting(event, witness);
    if (entry) return this.#endCall(entry, event, witness, at);
    if (witness !== 'user' || (event.id && this.#tools.find(event.id))) return undefined;
    return this.#addGap('calls', `a tool-end event came for "${event.id}", which no tool-start event had announced.`);
  }

  #addApproval(event: Events.ToolApprovalEvent, place: Place, at: number | null): CallView | undefined {
    const { id, approval, args, result, witness = 'user' } = event;
    if (!APPROVALS.includes(approval)) {
      return this.#addGap('calls', `the approval in a tool-approval event must be one of ${APPROVALS.join(', ')}.`);
    }
    const earlier = this.pendingCall(id) ?? (event.call && { ...event.call, id, args: this.#copy(event.call.args) });
    const known = this.#tools.find(id, place) ?? (earlier ? undefined : this.#tools.find(id));
    const entry = earlier && (!known || known.state === 'ended') ? this.#tools.restore(earlier, place) : known;
    if (!entry) return this.#addGap('calls', `a tool-approval event came for "${id}", which no event had announced.`);
    entry.noteApproval(approval, this.#copy(args));
    return approval === 'rejected' ? this.#endCall(entry, { status: 'denied', result }, witness, at) : undefined;
  }

  #endCall(call: CallView, ending: CallEnding, witness: Events.Witness, at: number | null): CallView | undefined {
    const isFirst = call.state !== 'ended';
    const copied = {
      ...ending,
      result: this.#copy(ending.result),
      returnedError: isError(ending.result),
      saysFailed: inheritsFailure(ending.result),
    };
    this.#tools.end(entryOf(call), copied, witness, at);
    if (witness === 'wrapper' && call.executed && call.status === 'ok')
      this.#catalog.entered.addResult(call.name, call.result);
    return isFirst ? call : undefined;
  }

  /** Totals that the agent added up from a script's made-up counts are made up too. */
  withoutPlaceholders(end: Events.RunEndEvent): Events.RunEndEvent {
    return this.#models.entries.some((entry) => entry.placeholderUsage) ? { ...end, usage: null, costUsd: null } : end;
  }

  #metrics(calls: ModelCall[], gaps: Gap[], prices: Prices | undefined, model?: string): Metrics {
    // Tool calls without a model call may have been chosen by a model that went unseen.
    const isIdle = this.#hasEmptyScript || (this.#catalog.hasWrappers && this.calls.length === 0);
    const hasNoModelCall = isIdle && calls.length + gaps.length + this.#attempts.length === 0;
    const end = this.#end && this.withoutPlaceholders(this.#end);
    return runMetrics({ calls, gaps, prices, model, hasNoModelCall, end, startedAt: this.#startedAt });
  }

  #sideRequests(): SideRequests {
    return this.#dialogue.sideRequests(this.#end?.output, this.calls);
  }

  /** A wrapper would have seen such a call run. */
  #writtenCallGaps(): Gap[] {
    if (this.#writtenCalls.size === 0 || this.#catalog.hasWrappers) return [];
    const acted = new Set(this.calls.map(({ step }) => step));
    const step = [...this.#writtenCalls].find((each) => !acted.has(each));
    return step ? [{ missing: 'calls', reason: writtenCallReason(step, this.#source === 'imported') }] : [];
  }

  #allGaps(side: SideRequests): Gap[] {
    const gaps = [...this.#gaps.values(), ...this.#writtenCallGaps()];
    // A side request's reply does not make up for one that the main dialogue never got.
    const replies = this.#models.entries.filter(({ step }) => !side.steps.has(step));
    const attempts = this.#attempts.filter((attempt) => !side.attempts.has(attempt));
    const implied = impliedGaps({
      source: this.#source,
      end: this.#end,
      sawCalls: this.calls.some(({ step }) => !side.steps.has(step!)) || replies.length > 0,
      hasOtherGaps: gaps.length > 0,
      unanswered: lastUnanswered(attempts, replies) ?? lastUnanswered(this.#attempts, this.#models.entries),
      hasRequestInFlight: this.hasRequestInFlight,
      canConfirmNoCalls:
        this.#catalog.hasWrappers ||
        this.#hasEmptyScript ||
        Boolean(this.#end?.usage) ||
        this.#messages.some(({ role }) => role === 'assistant'),
    });
    return [...gaps, ...implied];
  }
}
