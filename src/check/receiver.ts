import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { snapshot } from '../trace/snapshot.ts';
import { fromStored } from '../trace/stored.ts';
import { isTrace, type Trace } from '../trace/trace.ts';
import { isList, isRecord, isThenable } from '../util/values.ts';

/** The value under test as a trace. Anything else is misuse, never an empty run. */
export function asTrace(value: unknown): Trace {
  // A trace that was saved and parsed again still has its dates and sets in their stored form.
  // One that was spread into a new object still has the agent's own output, which may be circular.
  if (isTrace(value)) return 'toJSON' in value ? value : fromStored({ ...value, output: snapshot(value.output) });
  throw new UsageError(`Expected a trace, but received ${describeStranger(value)}`);
}

/** A trace, or a list of at least one, as a list. */
export function asTraces(value: unknown): Trace[] {
  if (!isList(value)) return [asTrace(value)];
  if (value.length === 0) throw new UsageError('Expected at least one trace, but the list is empty.');
  if (!isTrace(value[0]) && !isThenable(value[0])) return [asTrace(value)];
  return Array.from(value, asTrace);
}

function describeStranger(value: unknown): string {
  if (isThenable(value)) {
    // The misuse is the error to report; the abandoned run must not crash the process as well.
    value.then(undefined, () => {});
    return 'a promise. Did you forget `await`?';
  }
  if (isList(value)) {
    return isTrace(value[0])
      ? 'a list of traces. Check each one, or use toPassAtRate.'
      : `${preview(value, 60)}. Messages and spans become a trace with toTrace.`;
  }
  if (isRecord(value) && 'tryRun' in value) return 'the harness itself. Pass `await agent.run(input)`.';
  if (isRecord(value) && typeof value.trace === 'function') return 'its source. Pass what `.trace()` returns.';
  return `${preview(value, 60)}. A trace comes from agent.run, a TraceCollector, loadTraces or toTrace.`;
}

/** Keeps a list a list, for checks that treat the two differently. */
export function asTraceOrList(value: unknown): Trace | Trace[] {
  return isList(value) ? asTraces(value) : asTrace(value);
}
