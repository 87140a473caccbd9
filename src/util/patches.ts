// Every change that tracespec makes to an object that is not its own goes through here, so that it can be undone.
import { shared } from './shared.ts';

/** Stands in for a method. `proceed` calls the original, with other parameters if it is given any. */
export type Around<Self, Params extends unknown[]> = (
  proceed: (params?: Params) => unknown,
  params: Params,
  self: Self,
) => unknown;

interface Patch {
  key: PropertyKey;
  /** Absent where the target had no such property of its own. */
  before: PropertyDescriptor | undefined;
  /** What was put there: a value, or a getter. */
  value: object;
}

interface Registry {
  /** Weak, since a server may make a new tool or client for each request. */
  patches: WeakMap<object, Patch[]>;
  targets: Set<WeakRef<object>>;
  collected: FinalizationRegistry<WeakRef<object>>;
  /** What each replacement replaced. */
  originals: WeakMap<object, unknown>;
  cleanups: Set<() => void>;
}

let known: Registry | undefined;

function registry(): Registry {
  return (known ??= shared('patches', () => {
    const targets = new Set<WeakRef<object>>();
    const collected = new FinalizationRegistry((target: WeakRef<object>) => targets.delete(target));
    return { patches: new WeakMap(), targets, collected, originals: new WeakMap(), cleanups: new Set() };
  }));
}

/** Sets a property until `uninstall`. False if the target does not allow it, as a frozen one does not. */
export function replaceProperty(target: object, key: PropertyKey, value: object): boolean {
  const before = Object.getOwnPropertyDescriptor(target, key);
  const original: unknown = Reflect.get(target, key);
  const fresh = { value, writable: true, configurable: true, enumerable: before?.enumerable ?? false };
  if (!Reflect.defineProperty(target, key, before && 'value' in before ? { value } : fresh)) return false;
  remember(target, { key, before, value }, original);
  return true;
}

/** Answers reads of a property with `get` until something assigns it, or until `uninstall`. Once for a property. */
export function interceptProperty(
  target: object,
  key: PropertyKey,
  hooks: { get?: (value: unknown) => unknown; onSet?: (value: unknown) => void },
): boolean {
  const before = Object.getOwnPropertyDescriptor(target, key);
  if (before && isReplacement(Reflect.get(before, 'get'))) return true;
  const original: unknown = Reflect.get(target, key);
  const get = (): unknown => (hooks.get ? hooks.get(original) : original);
  function set(this: object, value: unknown): void {
    const enumerable = before?.enumerable ?? true;
    Object.defineProperty(this, key, { value, enumerable, writable: true, configurable: true });
    hooks.onSet?.(value);
  }
  if (!Reflect.defineProperty(target, key, { get, set, configurable: true })) return false;
  remember(target, { key, before, value: get }, original);
  return true;
}

function remember(target: object, added: Patch, original: unknown): void {
  const { patches, targets, collected, originals } = registry();
  const { key, value } = added;
  if (!patches.has(target)) {
    const reference = new WeakRef(target);
    targets.add(reference);
    collected.register(target, reference);
  }
  // An earlier patch of this property has been displaced, by a mock for instance, or is inside this one.
  const earlier = patches.get(target)?.filter((one) => one.key !== key || one.value === original) ?? [];
  patches.set(target, [...earlier, added]);
  originals.set(value, original);
}

/** Whether this is something that tracespec put in place of another. */
export function isReplacement(value: unknown): boolean {
  return registry().originals.has(value as object);
}

/** Puts `around` in front of a method, once. */
export function patch<Params extends unknown[], Self = unknown>(
  target: object,
  key: PropertyKey,
  around: Around<Self, Params>,
): boolean {
  const method: unknown = Reflect.get(target, key);
  if (typeof method !== 'function') return false;
  if (isReplacement(method)) return true;
  return replaceProperty(target, key, withAround(method, around));
}

/** A function with `around` in front of it. A proxy keeps the function's own properties, such as those of a spy. */
export function withAround<Params extends unknown[], Self>(method: object, around: Around<Self, Params>): object {
  const apply = (original: object, self: Self, params: Params): unknown =>
    around((others = params) => Reflect.apply(original as () => unknown, self, others), params, self);
  return new Proxy(method, { apply });
}

/** For a change that is no property, such as a subscription. */
export function onUninstall(cleanup: () => void): void {
  registry().cleanups.add(cleanup);
}

const holders = (): Set<object> => shared('patch-holders', () => new Set());

/** Makes `uninstall` refuse until the returned function is called. */
export function holdPatches(): () => void {
  const holder = {};
  holders().add(holder);
  return () => void holders().delete(holder);
}

/** Undoes every patch that tracespec has made. The next run puts back those that need no line of set-up. */
export function uninstall(): void {
  if (holders().size > 0) {
    throw new Error(
      '`uninstall` was called during a run, whose stubs and script would stop holding. Await the run first.',
    );
  }
  const { patches, targets, cleanups } = registry();
  for (const reference of targets) {
    const target = reference.deref();
    if (!target) continue;
    for (const one of patches.get(target)!.toReversed()) restore(target, one);
    patches.delete(target);
  }
  targets.clear();
  for (const cleanup of cleanups) cleanup();
  cleanups.clear();
}

/** Undoes the patches of one property. */
export function restoreProperty(target: object, key: PropertyKey): void {
  for (const one of registry().patches.get(target)?.toReversed() ?? []) if (one.key === key) restore(target, one);
}

/** Whoever has replaced the property since then keeps it. */
function restore(target: object, { key, before, value }: Patch): void {
  const now: { value?: unknown; get?: unknown } = Object.getOwnPropertyDescriptor(target, key) ?? {};
  if ((now.get ?? now.value) !== value) return;
  if (before) Reflect.defineProperty(target, key, before);
  else Reflect.deleteProperty(target, key);
}
