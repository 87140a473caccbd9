import type { Run } from '../../runtime/run.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { shared } from '../../util/shared.ts';
import { stateOf } from './run-state.ts';

/** The tools that each run has a stub or a fault for. */
export const doubledNames = (): WeakMap<Run, { has(name: string): boolean }> =>
  shared('doubled-names', () => new WeakMap());

/**
 * A run with a framework may still have tools that the framework never runs: in a hand-written loop beside it, say.
 * Stops the run if a double is meant for one of these.
 */
export function refuseUnreachable(run: Run, names: readonly string[]): void {
  try {
    for (const name of names) {
      const { watched, known } = run.builder.catalog.standingOf(name);
      if (known && !watched) run.beforeUnwrappedTool?.(name);
    }
  } catch (error) {
    run.stop(error as Error);
  }
}

/** The last moment for that is before the agent gets the reply which asks for the tool. */
export function guardReply(run: Run, event?: TraceEvent): void {
  if (event?.type !== 'model-call' || !run.hasFramework || stateOf(run).showingToolsLater > 0) return;
  const calls = event.toolCalls?.filter(({ executedBy }) => executedBy !== 'provider') ?? [];
  refuseUnreachable(
    run,
    calls.map(({ name }) => name),
  );
}
