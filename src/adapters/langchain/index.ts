import { AsyncLocalStorage } from 'node:async_hooks';
import { type Adapter, type AdapterApi, type AdapterScope, defineAdapter } from '../api/index.ts';
import { Handler } from './handler.ts';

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

/** The adapter for LangChain 1 and LangGraph 1. A harness uses it by default; give it to `instrument` as an adapter. */
export const langChainAdapter: Adapter = defineAdapter({
  name: 'LangChain',
  install(api) {
    hookStorage(api, ((globalThis as Record<symbol, object | undefined>)[STORAGE] ??= new AsyncLocalStorage()));
  },
});

const newHandler = (top: AdapterScope): Handler => new Handler(langChainAdapter.api, top);

const hooked = new WeakSet<Variables>();

/**
 * Does what `registerConfigureHook` does, without importing it: LangChain reads its hooks from a global async
 * storage, which every copy and build of it shares.
 */
function hookStorage(api: AdapterApi, storage: object): void {
  api.patch(storage, 'getStore', (_scope, proceed) => {
    const store = (proceed() as Store | undefined) ?? {};
    if (!hooked.has(store[VARIABLES]!)) Reflect.set(store, VARIABLES, withHook(api, store[VARIABLES] ?? {}));
    return store;
  });
  // LangChain enters its storage around each graph node and tool body, which is where the scope changes too.
  api.patch(storage, 'run', (scope, proceed, [store]: [Store | undefined]) => {
    const runId = store?.extra?.[CHILD_CONFIG]?.callbacks?._parentRunId;
    const inner = runId === undefined ? undefined : scope.state(newHandler).scopeInside(runId, scope);
    return inner ? inner.enter(proceed) : proceed();
  });
}

/** The key of the hooks is a symbol private to each build, so it is known by its description. */
function withHook(api: AdapterApi, variables: Variables): Variables {
  const proxy = new Proxy(variables, {
    get(target, key) {
      const scope = typeof key === 'symbol' ? api.current() : undefined;
      if (!scope) return target[key];
      if (key === HANDLER) return scope.state(newHandler);
      if ((key as symbol).description !== 'lc:configure_hooks') return target[key];
      const hooks = (target[key] ?? []) as unknown[];
      return hooks.includes(HOOK) ? hooks : [...hooks, HOOK];
    },
  });
  hooked.add(proxy);
  return proxy;
}
