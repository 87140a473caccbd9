import type { Run } from '../runtime/run.ts';
import type { TraceEvent } from '../trace/events.ts';
import { shared } from '../util/shared.ts';

/** The names that `traceLangChainTools` has been given in this process. */
export const interceptedNames = (): Set<string> => shared('intercepted-names', () => new Set<string>());

/** The tools that each run has a stub or a fault for. */
export const doubledNames = (): WeakMap<Run, { has(name: string): boolean }> =>
  shared('doubled-names', () => new WeakMap());

/** How many model requests of each run come from a graph, whose tools are known only once their node starts. */
const fromGraphs = new WeakMap<Run, number>();

export function countGraphRequests(run: Run, change: 1 | -1): void {
  fromGraphs.set(run, (fromGraphs.get(run) ?? 0) + change);
}

/**
 * A run with a framework may still have tools that the framework never runs: in a hand-written loop beside it, say.
 * Stops the run if a double is meant for one of these.
 */
export function refuseUnreachable(run: Run, names: readonly string[]): void {
  try {
    for (const name of names) {
      const { watched, known } = run.builder.catalog.standingOf(name);
      if (known && !watched && !interceptedNames().has(name)) run.beforeUnwrappedTool?.(name);
    }
  } catch (error) {
    run.stop(error as Error);
  }
}

/** The last moment for that is before the agent gets the reply which asks for the tool. */
export function guardReply(run: Run, event?: TraceEvent): void {
  if (event?.type !== 'model-call' || !run.hasFramework || fromGraphs.get(run)) return;
  const calls = event.toolCalls?.filter(({ executedBy }) => executedBy !== 'provider') ?? [];
  refuseUnreachable(
    run,
    calls.map(({ name }) => name),
  );
}
