import type { ToolEntry } from '../collector/tool-entry.ts';
import type { Ending } from '../collector/tool-ledger.ts';
import { inScope, type Run, type Scope } from '../runtime/run.ts';
import { callTool } from '../runtime/tools.ts';
import type { RequestedCall, Witness } from '../trace/events.ts';
import { snapshot } from '../trace/snapshot.ts';
import { now } from '../util/clock.ts';

/** The scope inside a tool call. */
export interface CallScope extends Scope {
  parent: ToolEntry;
}

/** A framework takes up a call. Its body has not run yet. */
export function startCall(scope: Scope, call: RequestedCall, witness: Witness = 'framework'): CallScope {
  const { run } = scope;
  if (run.closed) run.onLate?.(`call of ${call.name}`);
  const { tools } = run.builder;
  const known = call.id ? tools.find(call.id, scope) : undefined;
  if (known?.paused && known.name === call.name) Object.assign(known, { paused: false, startedBy: 0 });
  else if (known && known.name !== call.name) tools.rename(call.id!, call.name, scope);
  const entry = tools.start({ ...call, args: snapshot(call.args) }, witness, scope, now());
  entry.executed ??= false;
  run.hasFramework = true;
  run.afterEvent?.();
  return { run, parent: entry, agent: entry.agent };
}

export function endCall({ run, parent }: CallScope, ending: Ending, witness: Witness = 'framework'): void {
  run.builder.endTool(parent, { ...ending, result: snapshot(ending.result) }, witness, now());
}

/** Ends a call that the framework turned down without running its body. */
export function rejectCall(scope: Scope, call: RequestedCall, status: 'invalid' | 'denied', error: unknown): void {
  const known = call.id ? scope.run.builder.tools.find(call.id, scope) : undefined;
  const isSame = known?.name === call.name && known.finishedTick === null;
  endCall(isSame ? { ...scope, parent: known } : startCall(scope, call), { status, error, executed: false });
}

/** For a body that tracespec cannot stand around. Throws where it must not run: the run is stopped, or has a double for it. */
export function permitBody({ run, parent }: CallScope): void {
  if (run.stopped) throw run.stopped.error;
  run.beforeUnwrappedTool?.(parent.name);
  parent.executed = true;
}

/**
 * Runs a call's body through the run's stubs, faults and recordings. A body that `isPaused` when it settles is
 * waiting for a person, so its call stays unfinished.
 */
export function routeBody(
  scope: CallScope,
  params: readonly unknown[],
  body: () => unknown,
  isPaused?: (error?: unknown) => boolean,
): Promise<unknown> {
  const entry = scope.parent;
  return new Promise((resolve, reject) => {
    const routed = async (): Promise<unknown> => {
      entry.routed = true;
      try {
        const result = await inScope(scope, body);
        if (!isPaused?.()) return result;
        resolve(result);
      } catch (error) {
        if (!isPaused?.(error)) throw error;
        reject(error);
      } finally {
        entry.routed = false;
      }
      entry.paused = true;
      return new Promise(() => {});
    };
    const outcome = callTool(scope, { name: entry.name, params, isAsync: true, body: routed });
    (outcome as Promise<unknown>).then(resolve, reject);
  });
}

/** Declares that these tools cannot run unseen, so a call of one that never starts was not executed. */
export function watchTools({ builder: { catalog } }: Run, names: readonly string[]): void {
  const added = names.filter((name) => !catalog.standingOf(name).watched);
  if (added.length > 0) catalog.watch(new Set(added));
}

/** A result on its way to the model. It ends a call that no hook saw, such as one that a person refused. */
export function deliverResult(scope: Scope, id: string, ending: Ending): void {
  const entry = scope.run.builder.tools.find(id, scope);
  if (entry?.finishedTick === null && entry.startedBy === 0) {
    endCall({ ...scope, parent: entry }, ending);
  }
}

/** Ends a call that the framework answers itself. */
export function answerBuiltIn(scope: Scope, entry: ToolEntry, ending: Ending): void {
  entry.builtIn = true;
  endCall({ ...scope, parent: entry }, { executed: true, ...ending });
}

/** A call's arguments from the text that the model wrote. */
export function argumentsFrom(input: unknown): Pick<RequestedCall, 'args' | 'rawArgs'> {
  if (typeof input !== 'string') return { args: input };
  try {
    return { args: JSON.parse(input.trim() || '{}') };
  } catch {
    return { rawArgs: input };
  }
}
