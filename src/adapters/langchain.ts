import { AsyncLocalStorage } from 'node:async_hooks';
import { currentScope, inScope, type Run } from '../runtime/run.ts';
import { patch } from './hooks.ts';
import { Handler } from './langchain-handler.ts';

const STORAGE = Symbol.for('ls:tracing_async_local_storage');
const VARIABLES = Symbol.for('lc:context_variables');
const CHILD_CONFIG = Symbol.for('lc:child_config');
const HANDLER = Symbol.for('tracespec.langchain');

type Variables = Record<PropertyKey, unknown>;

interface Store {
  [VARIABLES]?: Variables;
  extra?: { [CHILD_CONFIG]?: { callbacks?: { _parentRunId?: string } } };
}

const handlers = new WeakMap<Run, Handler>();
const hooked = new WeakSet<Variables>();

/**
 * Does what `registerConfigureHook` does, without importing it: LangChain reads its hooks from a global async
 * storage, which every copy and build of it shares.
 */
export function hookLangChain(): void {
  const storage = ((globalThis as Record<symbol, object | undefined>)[STORAGE] ??= new AsyncLocalStorage());
  patch(storage, 'getStore', (proceed) => {
    const found = proceed() as Store | undefined;
    if (!currentScope()) return found;
    const store = found ?? {};
    if (!hooked.has(store[VARIABLES]!)) Reflect.set(store, VARIABLES, withHook(store[VARIABLES] ?? {}));
    return store;
  });
  // LangChain enters its storage around each graph node and tool body, which is where the scope changes too.
  patch(storage, 'run', (proceed, [store]: [Store | undefined]) => {
    const runId = store?.extra?.[CHILD_CONFIG]?.callbacks?._parentRunId;
    const scope = runId === undefined ? undefined : currentScope();
    const inner = scope && handlers.get(scope.run)?.scopeInside(runId!, scope);
    return inner ? inScope(inner, proceed) : proceed();
  });
}

/** The key of the hooks is a symbol private to each build, so it is known by its description. */
function withHook(variables: Variables): Variables {
  const proxy = new Proxy(variables, {
    get(target, key) {
      const run = typeof key === 'symbol' ? currentScope()?.run : undefined;
      if (!run) return target[key];
      if (key === HANDLER) return handlerOf(run);
      if ((key as symbol).description !== 'lc:configure_hooks') return target[key];
      const hooks = (target[key] ?? []) as unknown[];
      return hooks.includes(HOOK) ? hooks : [...hooks, HOOK];
    },
  });
  hooked.add(proxy);
  return proxy;
}

const HOOK = { contextVar: HANDLER, inheritable: true };

function handlerOf(run: Run): Handler {
  let handler = handlers.get(run);
  if (!handler) handlers.set(run, (handler = new Handler(run)));
  return handler;
}
