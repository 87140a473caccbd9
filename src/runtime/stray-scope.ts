import { openRuns, possibleOwners } from './open-runs.ts';
import { Run } from './run.ts';
import { currentContext, currentScope, type Scope } from './scope.ts';

/**
 * The current scope. For code that is in no run while a harness's run is open, it is that of a run whose trace nobody
 * reads. The taps, wrappers and adapters then treat a stray call as any other, and `refusalOf` reports it.
 */
export function scopeOrStray(watched: 'requests' | 'tools'): Scope | undefined {
  const context = currentContext();
  if (typeof context === 'object') return currentScope();
  // A gateway in this process passes on a request that its run has counted already.
  if (context === 'internal' || (context === 'provider' && watched === 'requests')) return undefined;
  const owners = possibleOwners();
  if (owners.length === 0) return undefined;

  const open = openRuns();
  if (!open.strayRun || open.strayRun.stopped) open.strayRun = new Run('production', {});
  for (const { endpoints } of owners) open.strayRun.endpoints.include(endpoints);
  return open.strayRun.scope;
}
