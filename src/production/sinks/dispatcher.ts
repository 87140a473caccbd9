import { denialsIn, violationsIn } from '../../check/rules/evaluate.ts';
import type { CallView } from '../../collector/events.ts';
import type { Run, RunPlugin } from '../../runtime/run.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { waitAtMost } from '../../util/timers.ts';
import { defineSink } from './define-sink.ts';
import type { RunInfo, Sink, TraceSink } from './sink.ts';

/** A test may read the session log next, but a stalled disk must not hold it up. */
const HARNESS_WAIT_MS = 1000;

export const toSinks = (given: readonly TraceSink[]): Sink[] => [...new Set(given.map(defineSink))];

/** The sinks that get the whole of a run. */
export const sinksOf = (run: Run): Sink[] => run.state<Sink[]>('sinks', () => []);

/** Reports a harness's runs to its sinks. */
export function sinkHook(sinks: readonly TraceSink[]): RunPlugin {
  return (run) => {
    const dispatcher = new SinkDispatcher(toSinks(sinks), run).followRun();
    dispatcher.nameTools(run.collector.tools());
    run.on('trace', (trace) => {
      const writes = dispatcher.end(trace);
      return writes.length > 0 ? waitAtMost(Promise.all(writes), HARNESS_WAIT_MS) : undefined;
    });
  };
}

/** An instrumented call inside another run. */
interface InnerRun {
  metadata: Metadata;
  /** Sinks that get its calls from the run around it, and so only its rules from here. */
  rulesOnly: readonly Sink[];
}

/** Passes the events of one run on to its sinks. */
export class SinkDispatcher {
  readonly sinks: readonly Sink[];
  private readonly run: Run;
  private readonly info: RunInfo;
  private readonly rulesOnly: readonly Sink[];
  /** Calls that finished while the reply that asked for them was still streaming, so their step is not known yet. */
  private readonly early: CallView[] = [];

  constructor(sinks: readonly Sink[], run: Run, inner?: InnerRun) {
    this.sinks = sinks;
    this.run = run;
    this.rulesOnly = inner?.rulesOnly ?? [];
    this.info = {
      metadata: (inner ?? run.collector).metadata,
      modelOf: ({ step }) => (step === null ? null : run.collector.modelAt(step)),
      hasTool: (name) => run.collector.tools().some((tool) => tool.name === name),
    };
    for (const sink of sinks) sink.onRunStart?.(this.info);
  }

  /** Takes every call of the run. An inner run is given its calls through `toolEnded`. */
  followRun(): this {
    sinksOf(this.run).push(...this.sinks);
    if (this.sinks.length === 0) return this;
    if (this.sinks.some((sink) => sink.onToolCall)) this.run.on('toolEnd', (call) => this.toolEnded(call));
    this.run.on('event', (event) => {
      if (event.type === 'model-call') this.reportEarlyCalls();
      if (event.type === 'tools') this.nameTools(event.tools);
    });
    return this;
  }

  nameTools(tools: readonly { name: string }[]): void {
    const names = tools.map(({ name }) => name);
    for (const sink of this.sinks) sink.onNames?.('tools', names);
  }

  toolEnded(call: CallView): void {
    const { collector, closed } = this.run;
    if (!call.wasRequested && !call.parent && !closed && collector.hasRequestInFlight) this.early.push(call);
    else this.report(collector.toolCall(call));
  }

  /** Gives the promises of the sinks that are still at work on the trace. */
  end(trace: Trace): unknown[] {
    this.reportEarlyCalls();
    // A call that could not be made has no end of its own, unless the agent told the model so.
    for (const call of trace.toolCalls) if (call.finishedTick === null && call.status === 'invalid') this.report(call);

    const violations = violationsIn(trace, trace.rules);
    const denials = denialsIn(trace);
    for (const sink of [...this.sinks, ...this.rulesOnly]) {
      for (const violation of violations) sink.onViolation?.(violation, trace);
      for (const denial of denials) sink.onDenial?.(denial, trace);
      for (const { rule, undecided } of trace.rules) if (undecided !== undefined) sink.onUndecided?.(rule, trace);
    }
    return this.sinks.map((sink) => sink.onTrace?.(trace, this.info)).filter(Boolean);
  }

  private reportEarlyCalls(): void {
    if (this.early.length === 0) return;
    for (const call of this.early.splice(0)) this.report(this.run.collector.toolCall(call));
  }

  private report(call: ToolCall): void {
    for (const sink of this.sinks) sink.onToolCall?.(call, this.info);
  }
}
