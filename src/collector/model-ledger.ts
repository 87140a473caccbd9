import { toTraceError } from '../errors/errors.ts';
import { unpricedTools } from '../formats/content.ts';
import type { Billing, ModelCallEvent, PartialUsage, Witness } from '../trace/events.ts';
import type { ModelCall, TraceError, Usage } from '../trace/trace.ts';
import type { Place } from './events.ts';
import { withoutDate } from './model-names.ts';
import { type Price, priceOf, type Prices } from './prices.ts';
import { parentAt, type ToolEntry } from './tool-entry.ts';
import type { Progress, RequestingReply } from './tool-ledger.ts';
import { measured, readUsage, withoutPlaceholderZeros } from './usage.ts';

/** A model request while its witnesses are still reporting. */
export class ModelEntry implements RequestingReply {
  model: string | null = null;
  provider: string | null = null;
  usage: Usage | null = null;
  /** With any placeholder zeros, which the agent may report too. */
  statedUsage: Usage | null = null;
  /** What a script told the agent in place of `usage`. */
  placeholderUsage: PartialUsage | undefined = undefined;
  billing: Billing = {};
  reportedCost: number | null = null;
  finishReason: string | null = null;
  error: TraceError | null = null;
  note: string | undefined = undefined;
  durationMs: number | null = null;
  /** 0 until a reply has come. */
  step = 0;
  answeredTick = 0;
  hasText = false;
  isLate = false;
  readonly seenBy = new Set<Witness>();
  price: Price | undefined = undefined;

  readonly tick: number;
  readonly turn: number;
  readonly firstIndex: number;
  startedAt: number | null;
  parent: ToolEntry | undefined;
  agent: string | null;

  constructor(progress: Progress, firstIndex: number, place: Place, at: number | null) {
    this.tick = ++progress.tick;
    this.turn = progress.turn;
    this.firstIndex = firstIndex;
    this.startedAt = at;
    this.parent = parentAt(place);
    this.agent = place.agent;
  }

  /** A cost of zero is what providers report when they do not know. */
  priced(prices: Prices | undefined, fallbackModel: string | null = null): Price {
    if (this.reportedCost) return { costUsd: this.reportedCost };
    const { provider, usage, billing, startedAt } = this;
    return priceOf({ model: this.model ?? fallbackModel, provider, usage, billing, startedAt }, prices);
  }

  toCall(price: Price): ModelCall {
    const note = price.note ?? this.note;
    const { requestedModel } = this.billing;
    return Object.freeze({
      model: this.model,
      ...(requestedModel !== undefined && requestedModel !== this.model && { requestedModel }),
      provider: this.provider,
      usage: this.usage,
      costUsd: price.costUsd,
      ...(price.minCostUsd !== undefined && { minCostUsd: price.minCostUsd }),
      finishReason: this.finishReason,
      error: this.error,
      ...(note !== undefined && { note }),
      step: this.step,
      turn: this.turn,
      parentId: this.parent?.publicId ?? null,
      agent: this.agent,
      startedAt: this.startedAt,
      durationMs: this.durationMs,
      tick: this.tick,
    });
  }
}

/** Model calls in the order answered. One that both the wire and the agent reported counts once, with the wire's figures. */
export class ModelLedger {
  readonly entries: ModelEntry[] = [];
  /** Requests under way, by witness and id. */
  private readonly open = new Map<string, ModelEntry>();
  /** Those of them that the agent itself announced. */
  private readonly announcements = new Set<ModelEntry>();
  private readonly progress: Progress;
  private readonly toolCalls: { readonly length: number };

  constructor(progress: Progress, toolCalls: { readonly length: number }) {
    this.progress = progress;
    this.toolCalls = toolCalls;
  }

  /** Whether any witness has begun a request and not ended it. */
  get isWaiting(): boolean {
    return this.open.size > 0;
  }

  /** Requests that were sent and have had no answer yet. */
  get inFlight(): number {
    let unanswered = 0;
    for (const entry of new Set(this.open.values())) if (entry.step === 0 && entry.seenBy.has('wire')) unanswered++;
    return unanswered;
  }

  /** When the latest request that is still being answered at a place was sent. */
  openTickAt(parent: ToolEntry | undefined): number | undefined {
    return [...this.open.values()].findLast((entry) => entry.step === 0 && entry.parent === parent)?.tick;
  }

  start(id: string, witness: Witness, place: Place, at: number | null): void {
    const agent = claimFrameworkRequest(place, witness);
    const announced = witness === 'wire' ? this.announced(place) : undefined;
    const entry = announced ?? new ModelEntry(this.progress, this.toolCalls.length, place, at);
    entry.agent = agent ?? entry.agent;
    entry.seenBy.add(witness);
    this.open.set(`${witness}:${id}`, entry);
    if (witness === 'user') this.announcements.add(entry);
    if (entry.parent) entry.parent.openModelRequests++;
  }

  /** The request with this id that is under way on the wire. */
  onWire(id: string | undefined): ModelEntry | undefined {
    return this.open.get(`wire:${id}`);
  }

  notePlaceholder(id: string, usage: PartialUsage | null): void {
    const entry = this.onWire(id);
    if (entry) entry.placeholderUsage = usage ?? {};
  }

  /** Forgets a framework's request, since another witness reports it. */
  withdraw(id: string): void {
    this.take(id, 'framework');
  }

  /** Closes a request that got no reply. False where the wire has reported that already. */
  fail(id: string | undefined, witness: Witness): boolean {
    const entry = this.take(id, witness);
    if (!entry) return true;
    if (witness !== 'wire') return !entry.seenBy.has('wire') && entry.error === null;
    // A retry pairs with the next request.
    entry.seenBy.delete('wire');
    entry.error = toTraceError('no reply');
    return true;
  }

  /** `isScripted`: the counts are as a script's author wrote them, zeros included. */
  finish(event: ModelCallEvent, witness: Witness, place: Place, at: number | null, isScripted: boolean): ModelEntry {
    const { usage, note } = readUsage(event.usage);
    const durationMs = measured(event.durationMs);
    const started = this.take(event.id, witness);
    if (!started) claimFrameworkRequest(place, witness);
    const entry =
      started ??
      this.twinOnWire(event, usage, witness) ??
      new ModelEntry(this.progress, this.toolCalls.length, place, at === null ? null : at - (durationMs ?? 0));
    entry.isLate = !started && witness === 'wire';
    entry.seenBy.add(witness);
    entry.agent ??= place.agent;
    entry.price = undefined;
    entry.answeredTick = ++this.progress.tick;
    if (!entry.placeholderUsage) entry.reportedCost ||= measured(event.costUsd);

    const isFirst = entry.step === 0;
    if (isFirst) entry.step = this.progress.step = this.entries.push(entry);
    if (!isFirst && witness !== 'wire') return entry;

    entry.model = event.model ?? entry.model;
    entry.provider = event.provider ?? entry.provider;
    entry.statedUsage = usage;
    entry.usage = isScripted ? usage : withoutPlaceholderZeros(usage, event);
    entry.note = note;
    entry.billing = billingOf(event);
    entry.finishReason = event.finishReason ?? null;
    entry.error = event.error ? toTraceError(event.error) : null;
    entry.durationMs = durationMs ?? (started?.startedAt == null || at === null ? null : at - started.startedAt);
    return entry;
  }

  private take(id: string | undefined, witness: Witness): ModelEntry | undefined {
    if (id === undefined) return undefined;
    const key = `${witness}:${id}`;
    const entry = this.open.get(key);
    this.open.delete(key);
    if (entry?.parent) entry.parent.openModelRequests--;
    if (entry && witness === 'user') this.announcements.delete(entry);
    return entry;
  }

  /** The oldest request that the agent announced and the wire has not carried yet. */
  private announced(place: Place): ModelEntry | undefined {
    const candidates = [...this.announcements].filter((entry) => entry.seenBy.size === 1 && entry.step === 0);
    return candidates.find((entry) => entry.parent === place.parent) ?? candidates[0];
  }

  /** An agent that records a call which the wire saw too gives the same token counts, and names no other model. */
  private twinOnWire({ model }: ModelCallEvent, usage: Usage | null, witness: Witness): ModelEntry | undefined {
    if (witness === 'wire' || usage === null) return undefined;
    const isTwin = (entry: ModelEntry): boolean =>
      entry.seenBy.has('wire') &&
      !entry.seenBy.has(witness) &&
      (!model || [entry.model, entry.billing.requestedModel].some((name) => name && isSameModel(name, model))) &&
      (entry.placeholderUsage ?? entry.statedUsage)?.outputTokens === usage.outputTokens &&
      (entry.placeholderUsage ?? entry.statedUsage)?.inputTokens === usage.inputTokens;
    return this.entries.slice(-TWIN_WINDOW).find(isTwin);
  }
}

/** A source that has a provider's tool calls, but not their count for the bill, leaves their fees unknown. */
function billingOf({ billing = {}, toolCalls = [] }: ModelCallEvent): Billing {
  if (billing.units || billing.reported || billing.webSearches !== undefined) return billing;
  return { ...billing, unpriced: [...new Set([...(billing.unpriced ?? []), ...unpricedTools(toolCalls)])] };
}

/** A request made inside a framework's model call is that call. Gives its agent, unless it could be another's. */
function claimFrameworkRequest(place: Place, witness: Witness): string | null {
  const [request, ...others] = witness === 'framework' ? [] : (place.requests ?? []).filter(({ carried }) => !carried);
  if (!request) return null;
  request.carried = true;
  return others.every(({ agent }) => agent === request.agent) ? (request.agent ?? null) : null;
}

/** A name may have its provider before it and its date after it. */
function isSameModel(a: string, b: string): boolean {
  const bare = (name: string): string => withoutDate(name.slice(name.lastIndexOf('/') + 1));
  return bare(a) === bare(b);
}

/** Wide enough for any number of requests that an agent really has under way at once. */
const TWIN_WINDOW = 256;
