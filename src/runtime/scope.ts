import { AsyncLocalStorage } from 'node:async_hooks';
import type { Place } from '../collector/events.ts';
import { shared } from '../util/shared.ts';
import type { Run } from './run.ts';

/** The run that the current code belongs to, and its place in that run. */
export interface Scope extends Place {
  readonly run: Run;
}

let storage: AsyncLocalStorage<Scope | undefined> | undefined;
const scopes = (): AsyncLocalStorage<Scope | undefined> => (storage ??= shared('scope', () => new AsyncLocalStorage()));

export function currentScope(): Scope | undefined {
  let scope = scopes().getStore();
  // A loop that an agent starts in one turn of a conversation works for the later turns too.
  while (scope?.run.nextTurn) scope = scope.run.nextTurn.scope;
  return scope;
}

/** Runs `work`, and all that it starts, in a scope; `undefined` keeps it out of every run. */
export function inScope<Result>(scope: Scope | undefined, work: () => Result): Result {
  return scopes().run(scope, work);
}
