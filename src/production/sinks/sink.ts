import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { isList, isRecord } from '../../util/values.ts';
import type { Losses } from './losses.ts';
import type { Masker } from './masker.ts';

/** Where runs are reported. Made by `logSink`, `sessionSink`, `otelSink` or `prometheusSink`. */
export interface Sink {
  /** How many records it has lost, through a fault or a full buffer. */
  readonly dropped: number;
  /** Resolves once all that it holds has been handed on or dropped. Never rejects. */
  flush(): Promise<void>;
  /** Not part of the public interface. */
  readonly '~sink': Receiver;
}

/** What is known of a run while it is under way. */
export interface RunView {
  readonly metadata: Metadata;
  readonly masker: Masker;
  /** The model that asked for a call. */
  modelOf(call: ToolCall): string | null;
  /** Whether the agent has this tool, as opposed to the model making its name up. */
  hasTool(name: string): boolean;
}

/** The inside of a sink. Any method may throw. */
export interface Receiver {
  /** Its logger, tracer, registry or path. A run inside another is not reported to one target twice. */
  readonly target: unknown;
  readonly losses: Losses;
  /** Told of tools and rules before they are used. */
  expect?(kind: 'tools' | 'rules', names: readonly string[]): void;
  /** What it returns is given the finished trace. A harness waits for that one's promise. */
  start?(run: RunView): (trace: Trace) => void | Promise<void>;
  toolCall?(call: ToolCall, run: RunView): void;
  /** Told of a finished run that was checked against rules. */
  rules?(trace: Trace): void;
}

export function toSink(receiver: Receiver, flush: () => Promise<void> = () => Promise.resolve()): Sink {
  return {
    get dropped() {
      return receiver.losses.count;
    },
    flush,
    '~sink': receiver,
  };
}

export function assertSinks(sinks: unknown): void {
  const wanted = 'made by logSink, sessionSink, otelSink or prometheusSink';
  if (!isList(sinks)) throw new UsageError(`sinks must be a list of sinks, ${wanted}.`);
  const index = sinks.findIndex((sink) => !isRecord(sink) || !('~sink' in sink));
  if (index !== -1) throw new UsageError(`sinks[${index}] must be ${wanted}, but is ${preview(sinks[index], 60)}.`);
}

/** Refuses a logger, tracer or registry that lacks the method which its sink calls. */
export function assertClient(client: unknown, method: string, wanted: string): void {
  if (typeof (client as Record<string, unknown> | undefined)?.[method] === 'function') return;
  throw new UsageError(`${wanted}, but received ${preview(client, 60)}, which has no method ${method}.`);
}
