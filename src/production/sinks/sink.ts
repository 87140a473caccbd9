import type { Violation } from '../../check/rules/evaluate.ts';
import { UsageError } from '../../errors/errors.ts';
import { assertFunction } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import type { Metadata, ToolCall, Trace } from '../../trace/trace.ts';
import { didYouMean } from '../../util/near-miss.ts';
import { isList, isLiteral, isRecord } from '../../util/values.ts';

/** What every sink takes. */
export interface SinkOptions {
  /** Told of dropped records: at once, then at most once a minute, and on exit. Defaults to a process warning. */
  onError?: ((error: Error) => void) | undefined;
}

/**
 * A sink of your own, such as `{ onTrace(trace) {} }`. It needs one listener at the least. A listener may return a
 * promise. If it throws or rejects, that record counts as dropped, and the agent goes on.
 */
export interface TraceSink extends SinkOptions {
  /** A run has ended. A harness waits up to a second for the promise. */
  onTrace?(trace: Trace, run: RunInfo): unknown;
  /** A run begins. It is called in the async context of the agent's caller. */
  onRunStart?(run: RunInfo): unknown;
  /** A tool call has ended. */
  onToolCall?(call: ToolCall, run: RunInfo): unknown;
  /** A call broke a rule. */
  onViolation?(violation: Violation, trace: Trace): unknown;
  /** An enforced rule denied a call. */
  onDenial?(denial: Violation, trace: Trace): unknown;
  /** A rule could not be checked in a run. */
  onUndecided?(rule: string, trace: Trace): unknown;
  /** Tools or rules have become known, before any use. A name may come more than once. */
  onNames?(kind: 'tools' | 'rules', names: readonly string[]): unknown;
  /** Hands on what the sink has buffered. */
  flush?(): unknown;
  /** What warnings and `agent_sink_dropped_total` call it. */
  readonly name?: string | undefined;
  /** Where it writes. Of nested runs whose sinks have the same target, only the outermost is reported there. */
  readonly target?: unknown;
  /** Gives the listeners the run's own data, credentials included, and so saves a copy. */
  readonly unredacted?: boolean | undefined;
}

/** What `defineSink` and the built-in sinks return. Its listeners never throw or reject. */
export interface Sink extends Pick<TraceSink, Listener | 'target'> {
  /** How many records it has lost, through a fault or a full buffer. */
  readonly dropped: number;
  /** Counts and reports records that the sink lost after its listener had returned. */
  drop(cause: unknown, records?: number): void;
  /** Resolves once all that it holds has been handed on or dropped. Never rejects. */
  flush(): Promise<void>;
}

/** A run while it is under way. A sink gets the same object with each event of that run. */
export interface RunInfo {
  readonly metadata: Metadata;
  /** The model that asked for a call. */
  modelOf(call: ToolCall): string | null;
  /** Whether the agent has this tool, as opposed to the model making its name up. */
  hasTool(name: string): boolean;
}

export const LISTENERS = [
  'onTrace',
  'onRunStart',
  'onToolCall',
  'onViolation',
  'onDenial',
  'onUndecided',
  'onNames',
] as const;
export type Listener = (typeof LISTENERS)[number];

export function assertSinks(sinks: unknown): void {
  if (!isList(sinks)) throw new UsageError(`sinks must be a list of sinks, but is ${preview(sinks, 60)}.`);
  sinks.forEach((sink, index) => assertSink(sink, `sinks[${index}]`));
}

export function assertSink(sink: unknown, what: string): void {
  const methods: string[] = [...LISTENERS, 'onError', 'flush'];
  if (isRecord(sink)) {
    for (const name of methods) if (sink[name] !== undefined) assertFunction(sink[name], `${what}.${name}`);
    // A sink may keep state of its own, so only what is named like a listener is refused.
    const stray = isLiteral(sink) && Object.keys(sink).find((key) => /^on[A-Z]/.test(key) && !methods.includes(key));
    if (stray) throw new UsageError(`${what} has the unknown listener "${stray}".${didYouMean(stray, methods)}`);
    if (LISTENERS.some((name) => sink[name])) return;
  }
  const wanted = 'a sink, such as logSink(logger) or { onTrace(trace) {} }';
  throw new UsageError(`${what} must be ${wanted}, but is ${preview(sink, 60)}.`);
}

/** Refuses a logger, tracer or registry that lacks the method which its sink calls. */
export function assertClient(client: unknown, method: string, wanted: string): void {
  if (typeof (client as Record<string, unknown> | undefined)?.[method] === 'function') return;
  throw new UsageError(`${wanted}, but received ${preview(client, 60)}, which has no method ${method}.`);
}
