import type { RequestedCall, RunEndEvent } from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import type { Attempt, Gap, Handoff, Metadata, Trace } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import { MainDialogue } from './main-dialogue.ts';
import { MessageLedger } from './message-ledger.ts';
import { ModelLedger } from './model-ledger.ts';
import type { Prices } from './prices.ts';
import { SentLedger } from './sent-ledger.ts';
import { ToolCatalog } from './tool-catalog.ts';
import type { IsToolError } from './tool-errors.ts';
import { type Progress, ToolLedger } from './tool-ledger.ts';

/** How events are read. */
export interface CollectorOptions {
  prices?: Prices | undefined;
  /** Decides whether a result is a failure, in place of the usual signs such as `isError` and `ok: false`. */
  isToolError?: IsToolError | undefined;
  metadata?: Metadata | undefined;
}

/** What a run's events have shown so far. Only this folder sees it. */
export class RunState {
  readonly prices: Prices | undefined;
  readonly progress: Progress = { tick: 0, step: null, turn: 1 };
  readonly catalog = new ToolCatalog();
  readonly tools: ToolLedger;
  readonly models: ModelLedger;
  readonly messages = new MessageLedger(this.progress);
  readonly dialogue = new MainDialogue();
  readonly sent = new SentLedger();
  readonly attempts: Attempt[] = [];
  readonly handoffs: Handoff[] = [];
  readonly gaps = new Map<string, Gap>();
  /** The steps whose text looks like a tool call. */
  readonly writtenCalls = new Set<number>();
  /** By id, the calls that earlier turns left waiting for approval. */
  pending = new Map<unknown, RequestedCall>();
  source: Trace['source'];
  hasEmptyScript = false;
  id: string | undefined;
  input: unknown;
  metadata: Metadata;
  startedAt: number | null = null;
  end: RunEndEvent | undefined;

  constructor(options: CollectorOptions, source: Trace['source']) {
    this.prices = options.prices;
    this.source = source;
    this.metadata = snapshot(options.metadata ?? {}) as Metadata;
    this.tools = new ToolLedger(this.progress, options.isToolError);
    this.models = new ModelLedger(this.progress, this.tools.entries);
  }

  get isImported(): boolean {
    return this.source === 'imported';
  }

  now(): number | null {
    return this.isImported ? null : now();
  }

  copy(value: unknown): unknown {
    return this.isImported ? value : snapshot(value);
  }

  addGap(missing: Gap['missing'], reason: string): undefined {
    this.gaps.set(`${missing}:${reason}`, { missing, reason });
  }

  pendingCall(id: string): RequestedCall | undefined {
    return this.tools.find(id) ? undefined : this.pending.get(id);
  }
}
