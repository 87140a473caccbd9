import { AsyncLocalStorage } from 'node:async_hooks';
import type { Place } from '../collector/events.ts';
import { shared } from '../util/shared.ts';
import type { Run } from './run.ts';

/** The run that the current code belongs to, and its place in that run. */
export interface Scope extends Place {
  readonly run: Run;
}

/**
 * Whom the current code works for: a run; tracespec itself, as a sink does; a server in this process that is answering a
 * run's model request; or nobody that is known.
 */
export type Context = Scope | 'internal' | 'provider' | undefined;

let storage: AsyncLocalStorage<Context> | undefined;
const contexts = (): AsyncLocalStorage<Context> => (storage ??= shared('scope', () => new AsyncLocalStorage()));

export const currentContext = (): Context => contexts().getStore();

export function currentScope(): Scope | undefined {
  const context = currentContext();
  let scope = typeof context === 'object' ? context : undefined;
  // A loop that an agent starts in one turn of a conversation works for the later turns too.
  while (scope?.run.nextTurn) scope = scope.run.nextTurn.scope;
  return scope;
}

/** Runs `work`, and all that it starts, in a scope. `undefined` marks it as tracespec's own, which no run hears of. */
export function inScope<Result>(scope: Scope | undefined, work: () => Result): Result {
  return inContext(scope ?? 'internal', work);
}

export function inContext<Result>(context: Context, work: () => Result): Result {
  return contexts().run(context, work);
}

/** For a hook that is called just before the work, and not around it. */
export function enterContext(context: Context): void {
  contexts().enterWith(context);
}
