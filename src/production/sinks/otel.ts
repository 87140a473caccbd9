import { type Context, context, type Tracer } from '@opentelemetry/api';
import { type ContentOptions, ContentPolicy } from './content-policy.ts';
import { defineSink } from './define-sink.ts';
import { writeSpans } from './otel-spans.ts';
import { assertClient, type RunInfo, type Sink } from './sink.ts';

/** Gives each run a span under the caller's active span, with its model and tool spans beneath it. */
export function otelSink(tracer: Tracer, options: ContentOptions = {}): Sink {
  assertClient(tracer, 'startSpan', "otelSink takes a tracer such as trace.getTracer('agent')");
  const policy = new ContentPolicy(options, 'otelSink');
  const parents = new WeakMap<RunInfo, Context>();
  return defineSink({
    name: 'otelSink',
    target: tracer,
    unredacted: true,
    onError: options.onError,
    onRunStart: (run) => parents.set(run, context.active()),
    // Only once the run has ended has every source reported on each call.
    onTrace: (trace, run) => writeSpans(trace, { tracer, policy, parent: parents.get(run) ?? context.active() }),
  });
}
