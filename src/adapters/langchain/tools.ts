import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { isAsyncIterable, isList, isRecord } from '../../util/values.ts';
import { type AdapterScope, defineAdapter, type ToolCallHandle, type ToolIdentity } from '../api/index.ts';
import { assertOwnName, firstOwnerOf, requestedCall } from '../helpers.ts';
import { reportResumed } from './approvals.ts';

interface Tool {
  name: string;
  description: string;
  func?: unknown;
  responseFormat?: string;
}

type Params = [
  args: unknown,
  manager?: { handleToolEvent?(chunk: unknown): unknown },
  config?: { toolCall?: { id?: string; args?: unknown } },
];

/** Apart from the callbacks' adapter, since `traceLangChainTools` must work without that one. */
const adapter = defineAdapter({ name: 'LangChain tools' });

/** Marks the description that an intercepted tool gives to callbacks. */
const INTERCEPTED = Symbol.for('tracespec.langchain-tool');

export const isIntercepted = (description: object): boolean => INTERCEPTED in description;

/** `interrupt()` inside a tool, which waits for a person. */
export function isInterrupt(error: unknown): boolean {
  return isRecord(error) && (error.name === 'GraphInterrupt' || error.name === 'NodeInterrupt');
}

/** Lets stubs and faults apply to LangChain tools that a loop of your own runs, or that a node of your own comes before. */
export function traceLangChainTools(tools: readonly object[]): void {
  const intercepted = isList(tools) ? interceptTools(tools) : undefined;
  if (!intercepted || intercepted.length < tools.length) {
    throw new UsageError(`traceLangChainTools takes a list of LangChain tools, but got ${preview(tools)}.`);
  }
  for (const tool of tools as Tool[]) {
    traced.add(tool);
    adapter.api.registerTools(tool, [{ name: tool.name, description: tool.description }]);
    interceptInvokedTools(tool);
  }
}

const traced = new WeakSet<object>();

/** A mock model sends no definitions, but it or its options hold the tools themselves. */
export function expectTracedTools(scope: AdapterScope, holder: object): void {
  const held = Object.values(holder).filter(isList).flat();
  scope.expectTools(held.flatMap((tool) => (traced.has(tool as object) ? (tool as Tool).name : [])));
}

/** A LangChain tool among a harness's `tools` is traced from the start, as with `traceLangChainTools`. */
export function onDeclaredTool(scope: AdapterScope, name: string, tool: object): void {
  if (!isTool(tool)) return;
  assertOwnName(name, tool.name);
  if (interceptTools([tool]).length > 0) scope.expectTools([name]);
}

/** A model may have a `_call` too. */
const isTool = (value: object): value is Tool => '_call' in value && 'returnDirect' in value;

/** Stands around `_call`, the body that LangChain runs once the arguments are valid. Gives the tools that have one. */
export function interceptTools(tools: readonly unknown[]): ToolIdentity[] {
  const api = adapter.enable();
  const intercepted = [];
  for (const tool of tools) {
    if (!isRecord(tool) || typeof tool.name !== 'string' || !api.patch(tool, '_call', routeCall)) continue;
    api.patch(tool, 'toJSON', (_scope, proceed) => markIntercepted(proceed()));
    api.patch(tool, 'call', reportInvalid);
    intercepted.push({ name: tool.name, body: tool.func });
  }
  return intercepted;
}

const markIntercepted = (description: unknown): unknown =>
  Object.defineProperty(description, INTERCEPTED, { value: true });

/**
 * LangChain shows callbacks only a description of a tool. A tool writes that just before its body, with the `toJSON`
 * that it shares with messages, so any of those leads to every tool that the user's code goes on to invoke.
 */
export function interceptInvokedTools(serializable: object): void {
  const api = adapter.enable();
  api.patch(firstOwnerOf(serializable, 'toJSON'), 'toJSON', (scope, proceed, _params, self: object) => {
    if (scope.isProduction) return api.isPatched(self, '_call') ? markIntercepted(proceed()) : proceed();
    if ('bindTools' in self) expectTracedTools(scope, self);
    return isTool(self) && interceptTools([self]).length > 0 ? markIntercepted(proceed()) : proceed();
  });
}

/** `call` checks the arguments before any callback hears of the call. */
async function reportInvalid(
  scope: AdapterScope,
  proceed: () => unknown,
  [, config]: [input: unknown, config?: Params[2]],
): Promise<unknown> {
  try {
    return await proceed();
  } catch (error) {
    // Only a call that is still waiting: a body may throw the same class for a tool that it invokes.
    const call = requestedCall(scope, config?.toolCall?.id);
    if (isRecord(error) && error.constructor.name === 'ToolInputParsingException') call?.invalid({ error });
    throw error;
  }
}

async function routeCall(
  scope: AdapterScope,
  proceed: () => unknown,
  [args, manager, config]: Params,
  tool: Tool,
): Promise<unknown> {
  reportResumed(scope, config?.toolCall);
  const call = scope.startToolCall({ id: config?.toolCall?.id, name: tool.name, args });
  let artifact: unknown;
  let isPair = tool.responseFormat === 'content_and_artifact';
  const run = async (): Promise<unknown> => {
    let result = await proceed();
    if (isAsyncIterable(result) && 'next' in result) result = await drain(result as AsyncGenerator, manager);
    isPair &&= isList(result) && result.length === 2;
    if (isPair) [result, artifact] = result as unknown[];
    if (isRecord(result) && result.type === 'tool' && result.status === 'error') call.end({ error: result.content });
    return result;
  };
  const result = await call.route({ params: [args, config], body: tool.func, run, isPaused: isInterrupt });
  noteHandoff(call, result);
  return isPair ? [result, artifact] : result;
}

/** As LangChain does with a tool that is a generator. */
async function drain(generator: AsyncGenerator, manager: Params[1]): Promise<unknown> {
  for (;;) {
    const step = await generator.next();
    if (step.done) return step.value;
    await manager?.handleToolEvent?.(step.value);
  }
}

/** In LangGraph a tool hands off by sending the parent graph to another node. */
export function noteHandoff(call: ToolCallHandle, result: unknown): void {
  if (!isRecord(result) || result.lg_name !== 'Command' || result.graph !== '__parent__') return;
  for (const target of [result.goto].flat()) {
    const to = isRecord(target) ? target.node : target;
    if (typeof to === 'string' && to !== '__end__') call.scope.handoff(to);
  }
}
