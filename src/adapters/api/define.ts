import { UsageError } from '../../errors/errors.ts';
import { assertFunction, assertOneOf, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { possibleOwners } from '../../runtime/open-runs.ts';
import type { Run } from '../../runtime/run.ts';
import { scopeOrStray } from '../../runtime/stray-scope.ts';
import type { ToolSet } from '../../runtime/tool-set.ts';
import { isWrapped } from '../../runtime/tools.ts';
import { interceptProperty, onUninstall } from '../../util/patches.ts';
import { shared } from '../../util/shared.ts';
import { isList, isRecord } from '../../util/values.ts';
import { isPatchedBy, patchOnce } from './patch-once.ts';
import { RegisteredTools } from './registered-tools.ts';
import { stateOf } from './run-state.ts';
import { type Owner, ScopeHandle } from './scope.ts';
import type { Adapter, AdapterApi, AdapterDefinition, AdapterScope } from './types.ts';

/** Registered, since another copy of tracespec may have made the adapter. */
const START = Symbol.for('tracespec.adapter.start');

interface Startable extends Adapter {
  [START](run: Run, declared: ToolSet): void;
}

/** What an adapter has asked for through its API. */
interface Subscriptions {
  runStart: Parameters<AdapterApi['onRunStart']>[0][];
  declaredTool: Parameters<AdapterApi['onDeclaredTool']>[0][];
  tools?: RegisteredTools;
}

/** The adapters that every run uses, by name. */
const enabled = (): Map<string, Startable> => shared('enabled-adapters', () => new Map<string, Startable>());

/** Makes an adapter, which tells tracespec what a framework does with its tools and models. */
export function defineAdapter(definition: AdapterDefinition): Adapter {
  assertDefinition(definition);
  const { name, kind = 'framework' } = definition;
  const owner: Owner = { name, witness: kind === 'client' ? 'mcp' : 'framework' };
  const subscriptions: Subscriptions = { runStart: [], declaredTool: [] };
  const api = createApi(owner, subscriptions);
  let isInstalled = false;

  function install(): void {
    if (isInstalled) return;
    Object.assign(subscriptions, { runStart: [], declaredTool: [], tools: undefined });
    const dispose = definition.install?.(api);
    isInstalled = true;
    onUninstall(() => {
      isInstalled = false;
      enabled().delete(name);
      if (typeof dispose === 'function') dispose();
    });
  }

  const adapter: Startable = {
    name,
    api,
    enable() {
      install();
      enabled().set(name, adapter);
      return api;
    },
    [START](run, declared) {
      stateOf(run).adapters.set(name, adapter);
      const scope = new ScopeHandle(owner, run.scope);
      scope.guard(() => {
        install();
        for (const listener of subscriptions.runStart) listener(scope);
      });
      // Unguarded, so that an adapter can refuse a tool that is declared wrongly.
      for (const [key, tool] of Object.entries(declared)) {
        if (isRecord(tool)) for (const listener of subscriptions.declaredTool) listener(scope, key, tool);
      }
      run.gate.beforeCheckingOffer((offered) => scope.expectTools(subscriptions.tools?.recognize(offered) ?? []));
    },
  };
  return adapter;
}

function assertDefinition(definition: AdapterDefinition): void {
  assertOptions(definition ?? null, ['name', 'kind', 'install'], 'defineAdapter');
  const { name, kind, install } = definition;
  if (typeof name !== 'string' || name === '') {
    throw new UsageError(`An adapter's name must be text, but is ${preview(name)}.`);
  }
  if (kind !== undefined) assertOneOf(kind, ['framework', 'client'], "An adapter's kind");
  if (install !== undefined) assertFunction(install, "An adapter's install");
}

function createApi(owner: Owner, subscriptions: Subscriptions): AdapterApi {
  const { name } = owner;
  function current(): AdapterScope | undefined {
    const scope = scopeOrStray('tools');
    // A framework's stray calls are seen wherever an open run would see them.
    const owners = scope?.run.role === 'production' && !scope.run.closed ? possibleOwners() : [];
    const adapter = owners.map((run) => stateOf(run).adapters.get(name)).find(Boolean);
    if (scope && adapter) useAdapters(scope.run, [adapter]);
    const isUsed = scope && (enabled().has(name) || stateOf(scope.run).adapters.has(name));
    return isUsed ? new ScopeHandle(owner, scope) : undefined;
  }
  return {
    current,
    patch: (target, key, around) =>
      patchOnce(name, target, key, (proceed, params: Parameters<typeof around>[2], self: never) => {
        const scope = current();
        return scope ? around(scope, proceed, params, self) : proceed();
      }),
    patchAlways: (target, key, around) => patchOnce(name, target, key, around),
    isPatched: (target, key) => isPatchedBy(name, target && Reflect.get(target, key)),
    intercept: interceptProperty,
    registerTools: (holder, tools) => (subscriptions.tools ??= new RegisteredTools()).set(holder, tools),
    isTraced: (body) => isWrapped(body),
    onRunStart: (listener) => void subscriptions.runStart.push(listener),
    onDeclaredTool: (listener) => void subscriptions.declaredTool.push(listener),
  };
}

export function assertAdapters(adapters: unknown): asserts adapters is readonly Adapter[] | undefined {
  if (adapters === undefined || (isList(adapters) && adapters.every((one) => isRecord(one) && START in one))) return;
  throw new UsageError(`adapters must be a list of what defineAdapter makes, but is ${preview(adapters)}.`);
}

/**
 * Makes a run use these adapters, and those that are enabled everywhere. Called before its agent starts. Their patches
 * outlast it: the agent of a stopped run goes on, and must find its tools still refused.
 */
export function useAdapters(run: Run, adapters: readonly Adapter[], declared: ToolSet = {}): void {
  const state = stateOf(run);
  // Only in production: a test's agent may outlive its run, and the adapters need their state to refuse its calls.
  if (run.role === 'production' && state.adapters.size === 0) run.on('trace', () => state.states.clear());
  for (const adapter of [...(adapters as Startable[]), ...enabled().values()]) {
    if (!state.adapters.has(adapter.name)) adapter[START](run, declared);
  }
}
