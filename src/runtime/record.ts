import { isTraceEvent } from '../collector/events.ts';
import type { TraceEvent } from '../trace/events.ts';
import type { Run } from './run.ts';
import { currentScope } from './scope.ts';

/** Adds an event to the current run's trace. Outside a run it does nothing. */
export function record(event: TraceEvent): void {
  const run = currentScope()?.run;
  if (run) recordInto(run, event);
}

/** Throws once the run has been stopped, which is what ends an agent that reports its own calls. */
export function recordInto(run: Run, event: TraceEvent): void {
  if (!isTraceEvent(event)) return;
  const scope = currentScope();
  run.emit(event, scope?.run === run ? scope : run.scope);
  if (event.type !== 'tool-start' && event.type !== 'model-call') return;
  // A late call that is only reported has been made already, so there is nothing left to refuse.
  const refusal = run.refusalOf(event.type === 'tool-start' ? event.name : undefined);
  if (refusal && run.stopped) throw refusal;
}
