import type { CallView } from '../../collector/events.ts';
import type { Run } from '../../runtime/run.ts';
import { shared } from '../../util/shared.ts';
import type { ToolCallHandle } from './types.ts';

/** What the adapters keep about one run. */
export class AdapterRunState {
  /** The names of the adapters that the run uses, besides those that are enabled everywhere. */
  readonly adapters = new Set<string>();
  /** What `scope.state` has made, by the function that made it. */
  readonly states = new Map<object, unknown>();
  /** By adapter name. */
  readonly handles = new Map<string, WeakMap<CallView, ToolCallHandle>>();
  modelCalls = 0;
}

export function stateOf(run: Run): AdapterRunState {
  const states = shared('adapter-runs', () => new WeakMap<Run, AdapterRunState>());
  if (!states.has(run)) states.set(run, new AdapterRunState());
  return states.get(run)!;
}
