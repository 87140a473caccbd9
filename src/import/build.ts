import { Collector } from '../collector/collector.ts';
import { preview } from '../redact/preview.ts';
import type { TraceEvent } from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import type { Trace } from '../trace/trace.ts';
import { assertShallow } from './nesting.ts';
import type { Context } from './source.ts';

/** The trace of one imported run. What its events show to be missing becomes a gap. */
export function buildTrace(events: readonly TraceEvent[], { options, path, label }: Context): Trace {
  const collector = new Collector(options, 'imported');
  const lacking = (reason: string): void => void collector.add({ type: 'gap', missing: 'calls', reason });
  collector.add({ type: 'run-start', id: label });
  for (const given of events) {
    const event = path === undefined ? (snapshot(given) as TraceEvent) : given;
    assertShallowValues(event);
    if (event.type === 'tool-end' && isOrphan(collector, event.id, event.name)) {
      lacking(`there is a result for ${preview(event.id ?? event.name)}, but not the call that it answers.`);
    }
    collector.add(event);
  }
  const hasActed = collector.calls.length + collector.steps > 0;
  if (!hasActed && !events.some((event) => event.type === 'model-error' || (event.type === 'run-end' && event.error))) {
    lacking('the input holds no reply of a model and no tool call.');
  }
  if (!collector.messages.some(({ role }) => role === 'user')) {
    collector.add({ type: 'gap', missing: 'content', reason: 'the input does not show what the user said.' });
  }
  return collector.trace();
}

/** The two commonest kinds of event hold the user's values in one field each, and walking only that is quicker. */
function assertShallowValues(event: TraceEvent): void {
  if (event.type === 'model-call') for (const call of event.toolCalls ?? []) assertShallow(call.args);
  else assertShallow(event.type === 'tool-end' ? event.result : event);
}

function isOrphan(collector: Collector, id: string | null | undefined, name: string | undefined): boolean {
  return !(id && collector.findCall(id)) && !collector.callAwaiting({ id, name });
}
