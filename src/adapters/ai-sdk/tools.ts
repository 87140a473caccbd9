import { isAsyncIterable, kindOf } from '../../util/values.ts';
import type { AdapterScope, ToolCallHandle } from '../api/index.ts';
import { bodyOf, type ExecuteTool, expectEntry, isWrapped, wrapExecute } from '../execute-tools.ts';

export type Tools = Record<string, ExecuteTool | undefined>;

/** The SDK's hook cannot replace a result, so a test or an enforced rule needs each tool's own `execute`. */
export function controlTools(scope: AdapterScope, tools: Tools): void {
  const controlled = [];
  for (const [name, tool] of Object.entries(tools)) {
    if (typeof tool?.execute !== 'function') continue;
    const takesDoubles = (!scope.isProduction || scope.hasDoubles) && wrapExecute(name, tool);
    if (takesDoubles || !scope.hasDoubles) controlled.push({ name, body: bodyOf(tool) });
  }
  scope.controlTools(controlled);
}

/** Called just before the SDK runs a tool. Throws if it must not. */
export function prepareBody(call: ToolCallHandle, tool: ExecuteTool = {}): void {
  const body = bodyOf(tool);
  if (!isWrapped(tool)) return call.allowBody(body);
  if (!call.scope.hasDoubles) {
    call.allowBody(body);
    return expectEntry(call, tool);
  }
  expectEntry(call, tool, (proceed, params) => enterBody(call, proceed, params, body));
}

/** Runs a tool's `execute` for this call, or a double in its place. */
export function enterBody(call: ToolCallHandle, proceed: () => unknown, params: unknown[], body: unknown): unknown {
  if (!call.scope.hasDoubles) {
    call.allowBody(body);
    return call.scope.enter(proceed);
  }
  const route: Route = (onValue) => call.route({ params, body, run: () => lastValue(proceed(), onValue) });
  return kindOf(body as object) === 'AsyncGeneratorFunction' ? relay(route) : route();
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
