import type * as Vm from 'node:vm';
import { lazyLibrary } from '../util/library.ts';
import { shared } from '../util/shared.ts';
import { type Dispatcher, tapDispatcher } from './dispatcher.ts';
import { tapFetch } from './fetch.ts';
import { setTripwire } from './tripwire.ts';

type Global = Record<PropertyKey, unknown>;

/** The taps of one realm. */
interface Taps {
  /** The global of Node's own fetch. Under Jest and Vitest's vm pools it is not `globalThis`, and outlives it. */
  outer: Global;
  /** What each tap wraps. */
  originals: WeakMap<object, object>;
  /** Set while the taps are in. */
  remove: (() => void) | undefined;
}

const OLDER_SLOT = Symbol.for('undici.globalDispatcher.1');
const SLOTS = [OLDER_SLOT, Symbol.for('undici.globalDispatcher.2')];
const ORIGIN = Symbol.for('undici.globalOrigin.1');
/** Holds, on the outer global, the function that removes the taps of whichever realm has them in. */
const REMOVE = Symbol.for('tracespec.remove-http-taps');

const vm = lazyLibrary<typeof Vm>('node:vm');

const realmTaps = (): Taps =>
  shared('http-taps', () => ({
    outer: vm().runInThisContext('globalThis') as Global,
    originals: new WeakMap(),
    remove: undefined,
  }));

/** Makes sure that model traffic is seen. Called as each run starts, since mocks and imports displace the taps. */
export function tapHttp(): void {
  const taps = realmTaps();
  const here = globalThis as Global;
  if (!taps.remove) install(taps, here);

  wrap(taps, here, 'fetch', tapFetch);
  for (const slot of SLOTS) {
    wrap(taps, taps.outer, slot, tapDispatcher);
    if (here !== taps.outer) wrap(taps, here, slot, tapDispatcher);
  }
}

/** Takes the taps off the outer global, which would otherwise keep a finished test file's sandbox alive. */
export function untapHttp(): void {
  shared<Taps | undefined>('http-taps', () => undefined)?.remove?.();
}

function install(taps: Taps, here: Global): void {
  const { outer, originals } = taps;
  (outer[REMOVE] as Taps['remove'])?.();
  const stopWaiting =
    here === outer && !outer[OLDER_SLOT] && !(ORIGIN in outer) ? tapOnFirstFetch(outer) : loadFetch(outer, here);
  const removeTripwire = setTripwire();
  outer[REMOVE] = taps.remove = () => {
    stopWaiting?.();
    removeTripwire();
    for (const slot of SLOTS) {
      const original = originals.get(outer[slot] as object);
      if (original) outer[slot] = original;
    }
    outer[REMOVE] = taps.remove = undefined;
  };
}

/**
 * Node loads its fetch, and makes its dispatcher, on first use. That takes 30 ms, which a test file without HTTP need
 * not pay. Each request asks for the global origin before it asks for the dispatcher, so the tap can go in then.
 */
function tapOnFirstFetch(global: Global): () => void {
  const stopWaiting = (): void => {
    if (Object.getOwnPropertyDescriptor(global, ORIGIN)?.get === get) delete global[ORIGIN];
  };
  const get = (): void => {
    stopWaiting();
    tapHttp();
  };
  Object.defineProperty(global, ORIGIN, { get, configurable: true });
  return stopWaiting;
}

function loadFetch(outer: Global, here: Global): undefined {
  Reflect.get(outer, 'Headers');
  // @google/genai looks for the dispatcher on its own global, and fails in a sandbox without one.
  here[OLDER_SLOT] ??= {
    dispatch: (options, handler) => (outer[OLDER_SLOT] as Dispatcher).dispatch(options, handler),
  } satisfies Dispatcher;
}

function wrap<Tapped extends object>(
  { originals }: Taps,
  global: Global,
  key: PropertyKey,
  tap: (inner: Tapped) => Tapped,
): void {
  const current = global[key] as Tapped | undefined;
  if (!current || originals.has(current)) return;
  const tapped = tap(current);
  originals.set(tapped, current);
  if (!Reflect.set(global, key, tapped)) Reflect.defineProperty(global, key, { value: tapped });
}
