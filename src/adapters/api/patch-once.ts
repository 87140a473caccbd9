import { type Around, replaceProperty } from '../../runtime/patches.ts';
import { shared } from '../../util/shared.ts';

/** For each patched method, the names of the adapters that stand in front of the original. */
const patchers = (): WeakMap<object, readonly string[]> => shared('adapter-patches', () => new WeakMap());

export function isPatchedBy(adapter: string, method: unknown): boolean {
  return Boolean(
    patchers()
      .get(method as object)
      ?.includes(adapter),
  );
}

/** Once for each adapter, since two may need the same method. A proxy keeps its own properties, as a spy has them. */
export function patchOnce<Params extends unknown[], Self>(
  adapter: string,
  target: object,
  key: PropertyKey,
  around: Around<Self, Params>,
): boolean {
  const method: unknown = Reflect.get(target, key);
  if (typeof method !== 'function') return false;
  if (isPatchedBy(adapter, method)) return true;
  const patched = new Proxy(method, {
    apply: (original, self: Self, params: Params) =>
      around((others = params) => Reflect.apply(original, self, others), params, self),
  });
  patchers().set(patched, [...(patchers().get(method) ?? []), adapter]);
  return replaceProperty(target, key, patched);
}
