import type { CallView } from '../../collector/events.ts';
import type { Run } from '../../runtime/run.ts';
import { shared } from '../../util/shared.ts';
import type { Adapter, AdapterScope, ToolCallHandle } from './types.ts';

/** What one adapter has been given for one run. */
export interface Handles {
  top: AdapterScope;
  calls: WeakMap<CallView, ToolCallHandle>;
}

/** What the adapters keep about one run. */
export class AdapterRunState {
  /** The adapters that the run has started, by name. */
  readonly adapters = new Map<string, Adapter>();
  /** What `scope.state` has made, by the function that made it. */
  readonly states = new Map<object, unknown>();
  /** By adapter name. */
  readonly handles = new Map<string, Handles>();
  modelCalls = 0;
}

/** Not the run's own state, which goes at its end: a test's agent may outlive that, and must find its calls refused. */
export function stateOf(run: Run): AdapterRunState {
  const states = shared('adapter-runs', () => new WeakMap<Run, AdapterRunState>());
  if (!states.has(run)) states.set(run, new AdapterRunState());
  return states.get(run)!;
}
