import { UsageError } from '../errors/errors.ts';
import { assertFunction, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { TraceEvent } from '../trace/events.ts';
import { type Metrics, type ToolCall, type Trace, unseenPart } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { Collector, type CollectorOptions } from './collector.ts';
import { isTraceEvent } from './events.ts';
import { assertPrices, type Prices } from './prices.ts';

const UNDER_WAY = unseenPart(
  'the run is still under way. Wait for the agent, and give the collector a "run-end" event.',
);

export function assertCollectorOptions({ prices, isToolError, metadata }: CollectorOptions): void {
  assertPrices(prices);
  if (isToolError !== undefined) assertFunction(isToolError, 'isToolError');
  if (metadata !== undefined && !isRecord(metadata)) {
    throw new UsageError(`metadata must be an object, but is ${preview(metadata)}.`);
  }
}

/** Turns the events of any framework into a trace. */
export class TraceCollector {
  private readonly options: CollectorOptions;
  private collector: Collector;
  private hasBegun = false;

  constructor(options: CollectorOptions = {}) {
    assertOptions(options, ['prices', 'isToolError', 'metadata'], 'TraceCollector');
    assertCollectorOptions(options);
    this.options = options;
    this.collector = new Collector(options);
  }

  /** Takes one event; unknown kinds are ignored. Bound, so it can be handed to an emitter as it is. */
  readonly onEvent = (event: TraceEvent | { type: string & {} }): void => {
    if (!isTraceEvent(event)) return;
    this.hasBegun ||= event.type === 'run-start';
    this.collector.add(event);
  };

  /** The calls so far, in the order requested. */
  toolCalls(): readonly ToolCall[] {
    return this.collector.toolCalls();
  }

  /** Each tool name once, in the order first seen. */
  observedToolNames(): string[] {
    return [...new Set(this.collector.calls.map((call) => call.name))];
  }

  /** The trace so far. While the run is known to be under way, a check that later events could overturn cannot tell. */
  trace(): Trace {
    const { collector } = this;
    const isUnderWay = !collector.hasEnded && (this.hasBegun || collector.hasOpenModelCall);
    return collector.trace(isUnderWay ? UNDER_WAY : []);
  }

  /** The run's totals, or `null` until a `run-end` event. `model` prices the usage that names none. */
  callMetrics(model?: string, prices?: Prices): Metrics | null {
    assertPrices(prices);
    return this.collector.hasEnded ? this.collector.repriced(model, prices) : null;
  }

  /** Forgets every event. */
  reset(): void {
    this.collector = new Collector(this.options);
    this.hasBegun = false;
  }
}
