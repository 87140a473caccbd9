import { assertFunction, assertOptions } from '../errors/options.ts';
import type { TraceEvent } from '../trace/events.ts';
import { type Metrics, type ToolCall, type Trace, unseenPart } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { type CollectorOptions, TraceBuilder } from './builder.ts';
import { assertPrices, type Prices } from './prices.ts';

const UNDER_WAY = unseenPart(
  'the run is still under way. Wait for the agent, and give the collector a "run-end" event.',
);

/** Turns the events of any framework into a trace. */
export class TraceCollector {
  private readonly options: CollectorOptions;
  private builder: TraceBuilder;
  private hasBegun = false;

  constructor(options: CollectorOptions = {}) {
    assertOptions(options, ['prices', 'isToolError', 'metadata'], 'TraceCollector');
    assertPrices(options.prices);
    if (options.isToolError !== undefined) assertFunction(options.isToolError, 'isToolError');
    this.options = options;
    this.builder = new TraceBuilder(options);
  }

  /** Takes one event; unknown kinds are ignored. Bound, so it can be handed to an emitter as it is. */
  readonly onEvent = (event: TraceEvent | { type: string & {} }): void => {
    if (!isRecord(event)) return;
    this.hasBegun ||= event.type === 'run-start';
    this.builder.add(event as TraceEvent);
  };

  /** The calls so far, in the order requested. */
  toolCalls(): readonly ToolCall[] {
    return this.builder.toolCalls();
  }

  /** Each tool name once, in the order first seen. */
  observedToolNames(): string[] {
    return [...new Set(this.builder.tools.entries.map((entry) => entry.name))];
  }

  /** The trace so far. While the run is known to be under way, a check that later events could overturn cannot tell. */
  trace(): Trace {
    const { builder } = this;
    const isUnderWay = !builder.hasEnded && (this.hasBegun || builder.models.isWaiting);
    return builder.trace(isUnderWay ? UNDER_WAY : []);
  }

  /** The run's totals, or `null` until a `run-end` event. `model` prices the usage that names none. */
  callMetrics(model?: string, prices?: Prices): Metrics | null {
    assertPrices(prices);
    return this.builder.hasEnded ? this.builder.repriced(model, prices) : null;
  }

  /** Forgets every event. */
  reset(): void {
    this.builder = new TraceBuilder(this.options);
    this.hasBegun = false;
  }
}
