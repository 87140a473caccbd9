import { redactorFor } from '../redact/redactor.ts';
import { toStored } from '../trace/stored.ts';
import type { Trace } from '../trace/trace.ts';

/** A trace as it may enter a report: JSON data without credentials. */
export function reportable(trace: Trace): Trace {
  return redactorFor(trace).data(toStored(trace));
}
