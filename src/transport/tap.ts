import type * as Vm from 'node:vm';
import type { Run } from '../runtime/run.ts';
import { lazyLibrary } from '../util/library.ts';
import { isReplacement, onUninstall, replaceProperty, restoreProperty } from '../util/patches.ts';
import { shared } from '../util/shared.ts';
import { type Dispatcher, tapDispatcher } from './dispatcher.ts';
import { isNode } from './early-clients.ts';
import { tapFetch } from './fetch.ts';
import { Hooks } from './hooks.ts';

type Global = Record<PropertyKey, unknown>;

/** The realm whose taps are on Node's own global, and how to take them off. */
interface Installation {
  current?: { realm: object; hooks: Hooks; remove(this: void): void } | undefined;
}

const OLDER_SLOT = Symbol.for('undici.globalDispatcher.1');
const SLOTS = [OLDER_SLOT, Symbol.for('undici.globalDispatcher.2')];
const ORIGIN = Symbol.for('undici.globalOrigin.1');

const vm = lazyLibrary<typeof Vm>('node:vm');

let known: Global | undefined;
/** The global of Node's own fetch. Under Jest and Vitest's vm pools it is not `globalThis`, and outlives it. */
const outerGlobal = (): Global => (known ??= vm().runInThisContext('globalThis') as Global);

const installation = (): Installation => shared('http-taps', () => ({}), outerGlobal());

/** Makes sure that model traffic is seen. Called as each run starts, since mocks and imports displace the taps. */
export function tapHttp({ role }: Run): void {
  const isTest = role !== 'production';
  if (installation().current?.realm !== globalThis) install(isTest);
  const { hooks } = installation().current!;
  if (isTest) hooks.addTestHooks();
  if (isTest && (!isNode || OLDER_SLOT in outerGlobal())) hooks.addWebSocketHook();
  tapGlobalFetch();
  tapDispatchers();
}

export const tapGlobalFetch = (): void => tap(globalThis, 'fetch', tapFetch);

/** Takes the taps off Node's own objects, where they would keep a finished test file's sandbox alive. */
export function untapHttp(): void {
  const { current } = installation();
  if (current?.realm === globalThis) current.remove();
}

function install(isTest: boolean): void {
  const [state, outer] = [installation(), outerGlobal()];
  state.current?.remove();
  const mayWait = isTest && outer === globalThis && !outer[OLDER_SLOT] && !(ORIGIN in outer);
  const stopWaiting = mayWait ? tapOnFirstFetch(outer) : loadFetch(outer);
  const hooks = new Hooks(outer);
  const remove = (): void => {
    stopWaiting?.();
    hooks.remove();
    for (const slot of SLOTS) restoreProperty(outer, slot);
    state.current = undefined;
  };
  state.current = { realm: globalThis, hooks, remove };
  onUninstall(untapHttp);
}

/**
 * Node loads its fetch, and makes its dispatcher, on first use. That adds a seventh to the time of a small test file,
 * which one without HTTP need not pay. A request asks for the global origin before it asks for the dispatcher, so the
 * tap can go in then. Were that order to change, the request would still be noticed as one that no tap carries.
 */
function tapOnFirstFetch(global: Global): () => void {
  const stopWaiting = (): void => {
    if (Object.getOwnPropertyDescriptor(global, ORIGIN)?.get === get) delete global[ORIGIN];
  };
  const get = (): void => {
    stopWaiting();
    tapDispatchers();
  };
  Object.defineProperty(global, ORIGIN, { get, configurable: true });
  return stopWaiting;
}

function loadFetch(outer: Global): undefined {
  Reflect.get(outer, 'Headers');
  if (outer === globalThis || OLDER_SLOT in globalThis) return;
  // @google/genai looks for the dispatcher on its own global, and fails in a sandbox without one.
  const dispatch: Dispatcher['dispatch'] = (...params) => (outer[OLDER_SLOT] as Dispatcher).dispatch(...params);
  replaceProperty(globalThis, OLDER_SLOT, { dispatch });
}

function tapDispatchers(): void {
  for (const global of new Set([outerGlobal(), globalThis])) {
    for (const slot of SLOTS) tap(global, slot, tapDispatcher);
  }
}

function tap<Tapped extends object>(global: object, key: PropertyKey, wrap: (inner: Tapped) => Tapped): void {
  const current = Reflect.get(global, key) as Tapped | undefined;
  if (current && !isReplacement(current)) replaceProperty(global, key, wrap(current));
}
