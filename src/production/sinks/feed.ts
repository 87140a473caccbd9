import type { CallView } from '../../collector/events.ts';
import type { Run, RunPlugin } from '../../runtime/run.ts';
import { inScope } from '../../runtime/scope.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { waitAtMost } from '../../util/timers.ts';
import { Masker } from './masker.ts';
import type { Receiver, RunView, Sink } from './sink.ts';

/** The feed that follows a run whole. */
export const feedOf = (run: Run): Feed | undefined => run.state<{ feed?: Feed }>('sinks', () => ({})).feed;

/** A test may read the session log next, but a stalled disk must not hold it up. */
const HARNESS_WAIT_MS = 1000;

/** Reports a harness's runs to its sinks. */
export function sinkHook(sinks: readonly Sink[]): RunPlugin {
  return (run) => {
    const feed = new Feed(receiversOf(sinks), run).follow();
    const declared = run.collector.tools().map(({ name }) => name);
    feed.expect('tools', declared);
    run.on('trace', (trace) => {
      const written = feed.end(trace);
      return written ? waitAtMost(written, HARNESS_WAIT_MS) : undefined;
    });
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
  masker: Masker;
  private readonly run: Run;
  private readonly part: Part | undefined;
  private readonly endings: ReturnType<NonNullable<Receiver['start']>>[] = [];
  /** Calls that finished while the reply that asked for them was still streaming, so their step is not known yet. */
  private readonly early: CallView[] = [];
  private readonly wantsCalls: boolean;

  constructor(receivers: readonly Receiver[], run: Run, part?: Part) {
    this.receivers = receivers;
    this.run = run;
    this.part = part;
    const { input, messages, calls } = run.collector;
    this.masker = new Masker({
      input: part ? [part.input, input] : input,
      messages,
      tools: { entries: calls as never },
    });
    this.wantsCalls = receivers.some((receiver) => 'toolCall' in receiver);
    this.tell((receiver, index) => receiver.start && (this.endings[index] = receiver.start(this)));
  }

  get metadata(): Metadata {
    return (this.part ?? this.run.collector).metadata;
  }

  modelOf({ step }: ToolCall): string | null {
    return step === null ? null : (this.run.collector.modelCall(step)?.model ?? null);
  }

  hasTool(name: string): boolean {
    return this.run.collector.tools().some((tool) => tool.name === name);
  }

  /** Takes every call of the run. */
  follow(): this {
    this.run.state<{ feed?: Feed }>('sinks', () => ({})).feed = this;
    if (!this.wantsCalls) return this;
    this.run.on('toolEnd', (call) => this.toolEnded(call));
    this.run.on('event', (event) => {
      if (event.type === 'run-start')
        this.masker = new Masker({
          input: this.run.collector.input,
          messages: this.run.collector.messages,
          tools: { entries: this.run.collector.calls as never },
        });
      if (event.type === 'model-call') this.release();
      if (event.type !== 'tools') return;
      const offered = event.tools.map(({ name }) => name);
      this.expect('tools', offered);
    });
    return this;
  }

  expect(kind: 'tools' | 'rules', names: readonly string[]): void {
    this.tell((receiver) => receiver.expect?.(kind, names));
  }

  toolEnded(entry: CallView): void {
    const { collector, closed } = this.run;
    if (!entry.wasRequested && !entry.parent && !closed && collector.hasRequestInFlight) this.early.push(entry);
    else this.report(collector.toolCall(entry));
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

  private release(): void {
    if (this.early.length > 0)
      for (const entry of this.early.splice(0)) this.report(this.run.collector.toolCall(entry));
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
