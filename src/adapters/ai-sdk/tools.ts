import { isAsyncIterable, kindOf } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, ToolCallHandle } from '../api/index.ts';

interface Tool {
  execute?: unknown;
}

export type Tools = Record<string, Tool | undefined>;

/** The user's own `execute`, by the patched one that stands in its place. */
const bodies = new WeakMap<object, unknown>();

const bodyOf = ({ execute }: Tool): unknown => bodies.get(execute as object) ?? execute;

/** The `execute` that the SDK is about to enter for a call. */
const entering = new WeakMap<ToolCallHandle, unknown>();

export function controlTools(api: AdapterApi, scope: AdapterScope, tools: Tools): void {
  const controlled = [];
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool?.execute !== 'function') continue;
    if (!scope.hasDoubles || wrapExecute(api, name, tool)) controlled.push({ name, body: bodyOf(tool) });
  }
  scope.controlTools(controlled);
}

/** Called just before the SDK runs a tool. Throws if it must not. */
export function prepareBody(api: AdapterApi, call: ToolCallHandle, tool: Tool = {}): void {
  if (call.scope.hasDoubles && api.isPatched(tool, 'execute')) entering.set(call, bodyOf(tool));
  else call.allowBody(bodyOf(tool));
}

/** The SDK's hook cannot replace a result, so doubles need the tool's own `execute`. False if that is frozen. */
function wrapExecute(api: AdapterApi, name: string, tool: Tool): boolean {
  const body = tool.execute as object;
  if (api.isTraced(body) || api.isPatched(tool, 'execute')) return true;
  const isPatched = api.patch(tool, 'execute', (scope, proceed, params) => {
    if (!scope.hasDoubles) return proceed();
    const { call } = scope;
    if (!call || entering.get(call) !== body) return scope.callTool({ name, params, body, run: proceed });
    entering.delete(call);
    const route: Route = (onValue) => call.route({ params, body, run: () => lastValue(proceed(), onValue) });
    return kindOf(body) === 'AsyncGeneratorFunction' ? relay(route) : route();
  });
  if (isPatched) bodies.set(tool.execute as object, body);
  return isPatched;
}

type Route = (onValue?: (value: unknown) => unknown) => Promise<unknown>;

async function lastValue(result: unknown, onValue: Parameters<Route>[0]): Promise<unknown> {
  if (!isAsyncIterable(result)) return result;
  let last;
  for await (last of result) await onValue?.(last);
  return last;
}

/** A streaming tool's values as they come, and then whatever a double gives in place of the last. */
async function* relay(route: Route): AsyncGenerator {
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const outcome = route((value) => writer.write(value));
  void Promise.allSettled([outcome]).then(() => writer.close().catch(() => {}));
  let last;
  for await (last of readable) yield last;
  const result = await outcome;
  if (result !== last) yield result;
}
