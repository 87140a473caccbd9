import { rememberCalls, scrub } from '../redact/secrets.ts';
import { toStored } from '../trace/stored.ts';
import type { Trace } from '../trace/trace.ts';

/** A trace as it may enter a report: JSON data without credentials. Call `rememberEnvironment` first. */
export function reportable(trace: Trace): Trace {
  rememberCalls(trace.toolCalls);
  return scrub(toStored(trace)) as Trace;
}
