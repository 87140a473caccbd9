import { CannotTellError, toTraceError, UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { currentScope, inScope, type Run } from '../runtime/run.ts';
import { shared } from '../util/shared.ts';

/** Stands in for a method. `proceed` calls the original, with other parameters if it is given any. */
type Around<Self, Params extends unknown[]> = (
  proceed: (params?: Params) => unknown,
  params: Params,
  self: Self,
) => unknown;

let standIns: WeakSet<object> | undefined;
const patched = (): WeakSet<object> => (standIns ??= shared('patched', () => new WeakSet()));

export function isPatched(target: object | undefined, key: string): boolean {
  return patched().has((target as Record<string, object> | undefined)?.[key] as object);
}

/**
 * Puts `around` in front of a method, once and for good. A proxy keeps the method's own properties, such as those
 * of a spy. A frozen target is left alone.
 */
export function patch<Params extends unknown[], Self = unknown>(
  target: object,
  key: string,
  around: Around<Self, Params>,
): void {
  const method: unknown = Reflect.get(target, key);
  if (typeof method !== 'function' || patched().has(method)) return;
  const value = new Proxy(method, {
    apply: (original, self: Self, params: Params) =>
      around((others = params) => Reflect.apply(original, self, others), params, self),
  });
  patched().add(value);
  Reflect.defineProperty(target, key, { value, writable: true, configurable: true });
}

/** Where the methods of a class or of one instance are. Throws if any is missing. */
export function hookable(given: unknown, methods: readonly string[], caller: string, wanted: string): object {
  const target = (typeof given === 'function' ? given.prototype : given) as Record<string, unknown> | undefined;
  const missing = methods.find((name) => typeof target?.[name] !== 'function');
  if (missing === undefined) return target!;
  throw new UsageError(`${caller} takes ${wanted}, but got ${preview(given)}, which has no method ${missing}.`);
}

/**
 * Runs an adapter's own work. Its failure becomes a gap in the trace, and never reaches the agent. A refusal does,
 * and so does a failure in a run with doubles, where going on could turn a stub into a real call.
 */
export function guarded<Result>(run: Run, framework: string, work: () => Result): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (run.stopped && error === run.stopped.error) throw error;
    const { message } = toTraceError(error);
    const reason = `the ${framework} adapter failed (${message}). This version of ${framework} may not be supported.`;
    run.emit({ type: 'gap', missing: 'calls', reason });
    if (run.toolDoubles.length === 0) return undefined;
    run.stop(new CannotTellError(reason));
    throw run.stopped!.error;
  }
}

/** Ties `fn` to the current run, for a queue or pool that several runs share and that calls it later. */
export function bind<Params extends unknown[], Result, Self>(
  fn: (this: Self, ...params: Params) => Result,
): (this: Self, ...params: Params) => Result {
  const scope = currentScope();
  return function (...params) {
    return inScope(scope, () => fn.apply(this, params));
  };
}
