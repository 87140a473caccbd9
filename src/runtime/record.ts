import type { TraceEvent } from '../trace/events.ts';
import { isRecord } from '../util/values.ts';
import { currentScope, type Run } from './run.ts';

/** Adds an event to the current run's trace. Outside a run it does nothing. */
export function record(event: TraceEvent): void {
  const run = currentScope()?.run;
  if (run) recordInto(run, event);
}

/** Throws once the run has been stopped, which is what ends an agent that reports its own calls. */
export function recordInto(run: Run, event: TraceEvent): void {
  if (!isRecord(event)) return;
  const scope = currentScope();
  run.emit(event, scope?.run === run ? scope : run.scope);
  if (run.stopped && (event.type === 'tool-start' || event.type === 'model-call')) throw run.stopped.error;
}
