// LangChain reads its configure hooks from a global async storage, which every copy and build of it shares. This does
// what `registerConfigureHook` does, inside runs only, and without importing LangChain.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { AdapterApi, AdapterScope } from '../api/index.ts';
import type { Handler } from './handler.ts';

const STORAGE = Symbol.for('ls:tracing_async_local_storage');
const VARIABLES = Symbol.for('lc:context_variables');
const CHILD_CONFIG = Symbol.for('lc:child_config');
const HANDLER = Symbol.for('tracespec.langchain');
const HOOK = { contextVar: HANDLER, inheritable: true };

type Variables = Record<PropertyKey, unknown>;

interface Store {
  [VARIABLES]?: Variables;
  extra?: { [CHILD_CONFIG]?: { callbacks?: { _parentRunId?: string } } };
}

type HandlerOf = (scope: AdapterScope) => Handler;

const globals = globalThis as { [STORAGE]?: object };

/** Gives what `uninstall` must do besides undoing the patches. */
export function addConfigureHook(api: AdapterApi, handlerOf: HandlerOf): (() => void) | undefined {
  const hook = (storage: object): void => hookStorage(api, storage, handlerOf);
  if (!globals[STORAGE]) return standInForStorage(api, hook);
  hook(globals[STORAGE]);
  return undefined;
}

/**
 * `@langchain/core` alone has no storage, and with one its nested runnables would inherit their caller's
 * configuration. So runs get a stand-in that stores nothing, and other code goes on finding none.
 *
 * LangGraph and `@langchain/core/context` create the storage as they load, unless they find one. Inside a run they find
 * the stand-in. Theirs is the only read that does not go on to use it, and after such a read it is created for them.
 */
function standInForStorage(api: AdapterApi, hook: (storage: object) => void): () => void {
  let isUnused = false;
  const markUsed = (): void => {
    isUnused = false;
  };
  const standIn = {
    getStore: markUsed,
    enterWith: markUsed,
    run(_store: unknown, work: () => unknown): unknown {
      markUsed();
      return work();
    },
  };
  hook(standIn);

  function get(): object | undefined {
    if (isUnused) return (globals[STORAGE] = new AsyncLocalStorage());
    isUnused = api.current() !== undefined;
    return isUnused ? standIn : undefined;
  }
  api.intercept(globals, STORAGE, { get, onSet: (storage) => storage && hook(storage) });
  return () => {
    if (isUnused) globals[STORAGE] ??= new AsyncLocalStorage();
  };
}

const hooked = new WeakSet<Variables>();

function hookStorage(api: AdapterApi, storage: object, handlerOf: HandlerOf): void {
  api.patch(storage, 'getStore', (_scope, proceed) => {
    const store = (proceed() as Store | undefined) ?? {};
    if (!hooked.has(store[VARIABLES]!)) Reflect.set(store, VARIABLES, withHook(api, store[VARIABLES] ?? {}, handlerOf));
    return store;
  });
  // LangChain enters its storage around each graph node and tool body, which is where the scope changes too.
  api.patch(storage, 'run', (scope, proceed, [store]: [Store | undefined]) => {
    const runId = store?.extra?.[CHILD_CONFIG]?.callbacks?._parentRunId;
    const inner = runId === undefined ? undefined : handlerOf(scope).scopeInside(runId, scope);
    return inner ? inner.enter(proceed) : proceed();
  });
}

/** The key of the hooks is a symbol private to each build, so it is known by its description. */
function withHook(api: AdapterApi, variables: Variables, handlerOf: HandlerOf): Variables {
  const proxy = new Proxy(variables, {
    get(target, key) {
      const scope = typeof key === 'symbol' ? api.current() : undefined;
      if (!scope) return target[key];
      if (key === HANDLER) return handlerOf(scope);
      if ((key as symbol).description !== 'lc:configure_hooks') return target[key];
      const hooks = (target[key] ?? []) as unknown[];
      return hooks.includes(HOOK) ? hooks : [...hooks, HOOK];
    },
  });
  hooked.add(proxy);
  return proxy;
}
