import { toTraceError } from '../errors/errors.ts';
import type * as Events from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import { seal } from '../trace/stored.ts';
import {
  type Attempt,
  type Gap,
  type Handoff,
  type Message,
  type Metadata,
  type Metrics,
  type ModelCall,
  type ToolCall,
  type Trace,
  TRACE_VERSION,
  unseenPart,
} from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { type ModelEntry, ModelLedger } from './model-ledger.ts';
import type { Prices } from './prices.ts';
import { runMetrics } from './run-metrics.ts';
import { ToolCatalog } from './tool-catalog.ts';
import { type IsToolError, looksLikeError, type Place, type ToolEntry } from './tool-entry.ts';
import { type Ending, type Progress, ToolLedger } from './tool-ledger.ts';
import { measured } from './usage.ts';

/** How events are read. */
export interface CollectorOptions {
  prices?: Prices | undefined;
  /** Replaces the test for a failed result: `isError: true`, `success: false` or a truthy `error`. */
  isToolError?: IsToolError | undefined;
  metadata?: Metadata | undefined;
}

// Ids need only differ, and loading `crypto` for them would cost a test file more than its runs do.
const ID_PREFIX = Math.floor(now()).toString(36) + Math.random().toString(36).slice(2, 10);
let traceCount = 0;

const TOP: Place = { parent: undefined, agent: null };

/** Folds events into a trace. Capture and import use it directly; users get `TraceCollector`. */
export class TraceBuilder {
  source: Trace['source'];
  input: unknown;
  metadata: Metadata;
  readonly catalog = new ToolCatalog();
  readonly tools: ToolLedger;
  readonly models: ModelLedger;
  readonly messages: Message[] = [];
  /** Told of each call when it first ends. */
  onToolEnd: ((entry: ToolEntry) => void) | undefined;

  private readonly progress: Progress = { tick: 0, step: null, turn: 1 };
  private readonly attempts: Attempt[] = [];
  private readonly handoffs: Handoff[] = [];
  private readonly gaps = new Map<string, Gap>();
  private readonly prices: Prices | undefined;
  private id: string | undefined;
  private startedAt: number | null = null;
  private end: Events.RunEndEvent | undefined;
  private agentActed = false;

  /** Events of an `imported` trace are not copied, and have only the times that they state. */
  constructor(options: CollectorOptions = {}, source: Trace['source'] = 'live') {
    this.source = source;
    this.prices = options.prices;
    this.metadata = snapshot(options.metadata ?? {}) as Metadata;
    this.tools = new ToolLedger(this.progress, options.isToolError ?? looksLikeError);
    this.models = new ModelLedger(this.progress, this.tools.entries);
  }

  get hasEnded(): boolean {
    return this.end !== undefined;
  }

  /** `around` is where the event happened, unless it names its own parent or agent. */
  add(event: Events.TraceEvent, around: Place = TOP): void {
    const at = measured(event.at) ?? (this.source === 'imported' ? null : now());
    const witness = event.witness ?? 'user';
    switch (event.type) {
      case 'run-start':
        this.id = event.id ?? this.id;
        this.input = this.copy(event.input);
        this.metadata = { ...this.metadata, ...(this.copy(event.metadata) as Metadata) };
        break;
      case 'message':
        this.addMessage(event.role, event.text, ++this.progress.tick);
        break;
      case 'tools':
        this.catalog.offer(event.tools);
        break;
      case 'model-start':
        this.models.start(event.id, witness, this.placeOf(event, around), at);
        break;
      case 'model-call':
        this.addReply(event, witness, this.placeOf(event, around), at);
        break;
      case 'model-error':
        if (!this.models.fail(event.id, witness)) break;
        this.attempts.push({
          model: event.model ?? null,
          status: event.status ?? null,
          message: event.message,
          tick: ++this.progress.tick,
        });
        break;
      case 'tool-start':
        this.addToolStart(event, witness, this.placeOf(event, around), at);
        break;
      case 'tool-end':
        this.addToolEnd(event, witness, at);
        break;
      case 'handoff':
        this.handoffs.push({ from: event.from ?? null, to: event.to, tick: ++this.progress.tick });
        break;
      case 'gap':
        this.addGap(event.missing, event.reason);
        break;
      case 'run-end':
        this.addEnd(event, at);
        return;
      default:
        return;
    }
    this.startedAt ??= at;
  }

  endTool(entry: ToolEntry, ending: Ending, witness: Events.Witness, at: number | null): void {
    const isFirst = entry.finishedTick === null;
    this.tools.end(entry, ending, witness, at);
    if (isFirst) this.onToolEnd?.(entry);
  }

  toolCall(entry: ToolEntry): ToolCall {
    return entry.toCall(this.catalog.standingOf(entry.name));
  }

  toolCalls(): readonly ToolCall[] {
    return Object.freeze(this.tools.entries.map((entry) => this.toolCall(entry)));
  }

  modelCall(entry: ModelEntry): ModelCall {
    return entry.toCall((entry.price ??= entry.priced(this.prices)));
  }

  /** The run's totals with another model name, for calls that have none, or other prices. */
  repriced(model: string | undefined, prices = this.prices): Metrics {
    const calls = this.models.entries.map((entry) => entry.toCall(entry.priced(prices, model)));
    return this.metrics(calls, this.allGaps(), prices, model);
  }

  trace(moreGaps: readonly Gap[] = []): Trace {
    const modelCalls = this.models.entries.map((entry) => this.modelCall(entry));
    const gaps = [...moreGaps, ...this.allGaps()];
    const error = this.end?.error ? toTraceError(this.end.error) : null;
    return seal({
      version: TRACE_VERSION,
      id: (this.id ??= `${ID_PREFIX}-${++traceCount}`),
      source: this.source,
      input: this.input,
      output: this.end?.output,
      metadata: this.metadata,
      status: this.end?.status ?? (error ? 'failed' : 'completed'),
      error,
      startedAt: this.startedAt,
      messages: Object.freeze([...this.messages]),
      tools: Object.freeze(this.catalog.definitions(this.tools.entries)),
      toolCalls: this.toolCalls(),
      modelCalls: Object.freeze(modelCalls),
      attempts: Object.freeze([...this.attempts]),
      handoffs: Object.freeze([...this.handoffs]),
      metrics: this.metrics(modelCalls, gaps, this.prices),
      gaps: Object.freeze(gaps),
      rules: Object.freeze([]),
    });
  }

  private metrics(calls: ModelCall[], gaps: Gap[], prices: Prices | undefined, model?: string): Metrics {
    return runMetrics({ calls, gaps, prices, model, end: this.end, startedAt: this.startedAt });
  }

  private copy(value: unknown): unknown {
    return this.source === 'imported' ? value : snapshot(value);
  }

  private placeOf(event: Pick<Events.ToolStartEvent, 'parentId' | 'agent'>, around: Place): Place {
    if (!event.parentId && !event.agent) return around;
    const parent = event.parentId ? this.tools.find(event.parentId) : undefined;
    return { parent: parent ?? around.parent, agent: event.agent ?? around.agent };
  }

  private addGap(missing: Gap['missing'], reason: string): void {
    this.gaps.set(`${missing}:${reason}`, { missing, reason });
  }

  private addMessage(role: Message['role'], text: string, tick: number): void {
    if (role === 'user' && this.agentActed && this.messages.findLast((message) => message.role === 'user')) {
      this.progress.turn++;
    }
    // The wire shows the system prompt only after the harness has noted the input, but it comes first.
    if (role === 'system' && !this.agentActed && this.messages[0]?.role === 'user' && this.source !== 'imported') {
      this.messages.unshift({ role, text, turn: 1, tick: 0 });
      return;
    }
    if (role !== 'system') this.agentActed = role === 'assistant';
    this.messages.push({ role, text: typeof text === 'string' ? text : '', turn: this.progress.turn, tick });
  }

  private addReply(event: Events.ModelCallEvent, witness: Events.Witness, place: Place, at: number | null): void {
    const entry = this.models.finish(event, witness, place, at);
    this.agentActed = true;
    // What a model says inside a tool is not said to the user.
    if (event.text && !entry.hasText && !entry.parent) this.addMessage('assistant', event.text, entry.tick);
    entry.hasText ||= Boolean(event.text);
    if (!event.toolCalls?.length) return;
    const calls = event.toolCalls.map((call) => ({ ...call, args: this.copy(call.args) }));
    this.tools.request(calls, witness, entry);
  }

  private addToolStart(event: Events.ToolStartEvent, witness: Events.Witness, place: Place, at: number | null): void {
    if (typeof event.name !== 'string') return this.addGap('calls', 'a tool-start event had no name.');
    const entry = this.tools.start({ ...event, args: this.copy(event.args) }, witness, place, at);
    entry.executed ??= event.executed === undefined ? witness !== 'wire' || null : event.executed;
    this.agentActed = true;
  }

  private addToolEnd(event: Events.ToolEndEvent, witness: Events.Witness, at: number | null): void {
    const entry = this.tools.awaiting(event, witness);
    if (entry) {
      this.endTool(entry, { ...event, result: this.copy(event.result) }, witness, at);
    } else if (witness === 'user' && !(event.id && this.tools.find(event.id))) {
      this.addGap('calls', `a tool-end event came for "${event.id}", which no tool-start event had announced.`);
    }
  }

  /** An agent may report its totals before the harness reports its end. */
  private addEnd(event: Events.RunEndEvent, at: number | null): void {
    const stated = Object.fromEntries(Object.entries(event).filter(([, value]) => value !== undefined));
    this.end = { ...this.end, ...stated, type: 'run-end', at: at ?? undefined };
  }

  private allGaps(): Gap[] {
    const gaps = [...this.gaps.values()];
    const lacking = (reason: string): number => gaps.push({ missing: 'calls', reason });
    const sawCalls = this.tools.entries.length > 0 || this.models.entries.length > 0;

    // A run that was stopped at a limit had its last request refused by tracespec itself.
    const refusal = this.end?.status === 'aborted' && sawCalls ? undefined : this.attempts.at(-1);
    const overcome = refusal && this.models.entries.some((entry) => entry.answeredTick > refusal.tick);
    // A scripted outage is part of the test; a real one hides what the agent would have done.
    if (refusal && !overcome && (this.source !== 'scripted' || !sawCalls)) {
      const cause = refusal.status === null ? 'got no reply' : `was refused with HTTP ${refusal.status}`;
      lacking(`the last model request ${cause}: ${refusal.message}`);
    } else if (!sawCalls && this.end?.error) {
      lacking(`the run failed before any call was captured: ${toTraceError(this.end.error).message}`);
    } else if (!sawCalls && gaps.length === 0 && !this.sawSilence()) {
      lacking(NOTHING_CAPTURED);
    }
    if (this.hasEnded && this.models.inFlight > 0) {
      gaps.push(...unseenPart('the run ended while a model request was under way. Await it in the agent.'));
    }
    return gaps;
  }

  /** Whether "no calls" was observed, as opposed to nothing being observed. */
  private sawSilence(): boolean {
    return (
      this.catalog.isWatching || Boolean(this.end?.usage) || this.messages.some(({ role }) => role === 'assistant')
    );
  }
}

const NOTHING_CAPTURED =
  "no model call and no tool call was captured. Return or await the agent's work, wrap its tools with `tools` or " +
  '`traceTools`, or report its events with `record`.';
