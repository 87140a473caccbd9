import { context, type Tracer } from '@opentelemetry/api';
import type { Trace } from '../../trace/trace.ts';
import { Losses } from './losses.ts';
import { writeSpans } from './otel-spans.ts';
import { Outlet } from './outlet.ts';
import { type ContentOptions, Privacy } from './privacy.ts';
import { assertClient, type RunView, type Sink, toSink } from './sink.ts';

/** Gives each run a span under the caller's active span, with its model and tool spans beneath it. */
export function otelSink(tracer: Tracer, options: ContentOptions = {}): Sink {
  assertClient(tracer, 'startSpan', "otelSink takes a tracer such as trace.getTracer('agent')");
  const privacy = new Privacy(options, 'otelSink');
  const losses = new Losses('otelSink', options);
  const outlet = new Outlet(losses);

  // The spans are written once the run has ended, since only then have all witnesses of a call been heard.
  const start = ({ masker }: RunView) => {
    const parent = context.active();
    return (trace: Trace): void => void outlet.send(() => writeSpans(trace, { tracer, parent, privacy, masker }));
  };
  return toSink({ target: tracer, losses, start }, outlet.flush);
}
