import type { ToolEntry } from '../../collector/tool-entry.ts';
import { inScope, type Run, type RunHook } from '../../runtime/run.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { waitAtMost } from '../../util/timers.ts';
import { Masker } from './masker.ts';
import type { Receiver, RunView, Sink } from './sink.ts';

/** Holds, on a run, the feed that follows it whole. A WeakMap would cost each run more than its sinks do. */
const FEED = Symbol.for('tracespec.feed');

export const feedOf = (run: Run): Feed | undefined => (run as { [FEED]?: Feed })[FEED];

/** A test may read the session log next, but a stalled disk must not hold it up. */
const HARNESS_WAIT_MS = 1000;

/** Reports a harness's runs to its sinks. */
export function sinkHook(sinks: readonly Sink[]): RunHook {
  return (run) => {
    const feed = new Feed(receiversOf(sinks), run).follow();
    const declared = run.builder.catalog.definitions([]).map(({ name }) => name);
    feed.expect('tools', declared);
    return (trace) => {
      const written = feed.end(trace);
      return written ? waitAtMost(written, HARNESS_WAIT_MS) : undefined;
    };
  };
}

export const receiversOf = (sinks: readonly Sink[]): Receiver[] => [...new Set(sinks.map((sink) => sink['~sink']))];

/** The part of a run that one instrumented call inside it made. */
export interface Part {
  input: unknown;
  metadata: Metadata;
  /** Sinks that get its calls from the run around it, and so only its rules from here. */
  rulesOnly: readonly Receiver[];
}

/** Passes one run on to its sinks. It never throws. */
export class Feed implements RunView {
  readonly receivers: readonly Receiver[];
  readonly masker: Masker;
  private readonly run: Run;
  private readonly part: Part | undefined;
  private readonly endings: ReturnType<NonNullable<Receiver['start']>>[] = [];
  /** Calls that finished while the reply that asked for them was still streaming, so their step is not known yet. */
  private readonly early: ToolEntry[] = [];
  private readonly wantsCalls: boolean;

  constructor(receivers: readonly Receiver[], run: Run, part?: Part) {
    this.receivers = receivers;
    this.run = run;
    this.part = part;
    this.masker = new Masker(
      part
        ? { input: [part.input, run.builder.input], messages: run.builder.messages, tools: run.builder.tools }
        : run.builder,
    );
    this.wantsCalls = receivers.some((receiver) => 'toolCall' in receiver);
    this.tell((receiver, index) => receiver.start && (this.endings[index] = receiver.start(this)));
  }

  get metadata(): Metadata {
    return (this.part ?? this.run.builder).metadata;
  }

  modelOf({ step }: ToolCall): string | null {
    return step === null ? null : (this.run.builder.models.entries[step - 1]?.model ?? null);
  }

  hasTool(name: string): boolean {
    const { catalog } = this.run.builder;
    return catalog.standingOf(name).watched || catalog.definitions([]).some((tool) => tool.name === name);
  }

  /** Takes every call of the run. */
  follow(): this {
    (this.run as { [FEED]?: Feed })[FEED] = this;
    if (!this.wantsCalls) return this;
    const { builder } = this.run;
    // V8 would put an arrow function that is assigned to a property in old space, and the whole run with it.
    builder.onToolEnd = this.afterToolEnd.bind(this, builder.onToolEnd);
    this.run.watch((event) => {
      if (event?.type === 'model-call') this.release();
      if (event?.type !== 'tools') return;
      const offered = event.tools.map(({ name }) => name);
      this.expect('tools', offered);
    });
    return this;
  }

  expect(kind: 'tools' | 'rules', names: readonly string[]): void {
    this.tell((receiver) => receiver.expect?.(kind, names));
  }

  toolEnded(entry: ToolEntry): void {
    const { builder, closed } = this.run;
    if (entry.requestedBy === 0 && !entry.parent && !closed && builder.models.inFlight > 0) this.early.push(entry);
    else this.report(builder.toolCall(entry));
  }

  /** The promise is for a harness, which waits for its session log. */
  end(trace: Trace): void | Promise<void> {
    this.release();
    // A call that could not be made has no end of its own, unless the agent told the model so.
    for (const call of trace.toolCalls) if (call.finishedTick === null && call.status === 'invalid') this.report(call);

    // A sink's timers and sockets would otherwise keep the run alive, and its requests count as the agent's.
    return inScope(undefined, () => {
      if (trace.rules.length > 0) {
        this.tell((receiver) => receiver.rules?.(trace), [...this.receivers, ...(this.part?.rulesOnly ?? [])]);
      }
      const pending: Promise<void>[] = [];
      this.tell((_, index) => {
        const written = this.endings[index]?.(trace);
        if (written) pending.push(written);
      });
      return pending.length > 1 ? Promise.all(pending).then(() => {}) : pending[0];
    });
  }

  private afterToolEnd(earlier: ((entry: ToolEntry) => void) | undefined, entry: ToolEntry): void {
    earlier?.(entry);
    this.toolEnded(entry);
  }

  private release(): void {
    if (this.early.length > 0) for (const entry of this.early.splice(0)) this.report(this.run.builder.toolCall(entry));
  }

  private report(call: ToolCall): void {
    this.tell((receiver) => receiver.toolCall?.(call, this));
  }

  private tell(message: (receiver: Receiver, index: number) => unknown, receivers = this.receivers): void {
    for (let index = 0; index < receivers.length; index++) {
      try {
        message(receivers[index]!, index);
      } catch (error) {
        receivers[index]!.losses.add(error);
      }
    }
  }
}
