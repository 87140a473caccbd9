import { type Around, replaceProperty, withAround } from '../../util/patches.ts';

/** A patched method answers this key with its `Layer`, so that any copy of tracespec, in any realm, can read it. */
const LAYER = Symbol.for('tracespec.adapter.layer');

interface Layer {
  adapter: string;
  realm: object;
  original: unknown;
}

const layerOf = (method: unknown): Layer | undefined =>
  typeof method === 'function' ? (Reflect.get(method, LAYER) as Layer | undefined) : undefined;

export function isPatchedBy(adapter: string, method: unknown): boolean {
  const layer = layerOf(method);
  if (!layer) return false;
  return (layer.adapter === adapter && layer.realm === globalThis) || isPatchedBy(adapter, layer.original);
}

/** Once for each adapter, since two may need the same method. */
export function patchOnce<Params extends unknown[], Self>(
  adapter: string,
  target: object,
  key: PropertyKey,
  around: Around<Self, Params>,
): boolean {
  const found: unknown = Reflect.get(target, key);
  if (typeof found !== 'function') return false;
  if (isPatchedBy(adapter, found)) return true;
  // Node's own classes outlive a Jest sandbox. Its patch is replaced, or it would keep the whole sandbox in memory.
  const stale = layerOf(found)?.adapter === adapter ? layerOf(found) : undefined;
  if (stale) Reflect.set(target, key, stale.original);

  const original = stale?.original ?? found;
  const layer: Layer = { adapter, realm: globalThis, original };
  const patched = new Proxy(withAround(original, around), {
    get: (method, member) => (member === LAYER ? layer : (Reflect.get(method, member) as unknown)),
  });
  return replaceProperty(target, key, patched);
}
