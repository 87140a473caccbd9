import { UsageError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { isAsyncIterable, isList, isRecord } from '../../util/values.ts';
import { type AdapterScope, defineAdapter, type ToolCallHandle, type ToolIdentity } from '../api/index.ts';

interface Tool {
  name: string;
  func?: unknown;
  responseFormat?: string;
}

type Params = [
  args: unknown,
  manager?: { handleToolEvent?(chunk: unknown): unknown },
  config?: { toolCall?: { id?: string } },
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

/** Lets stubs and faults apply to LangChain tools that the agent invokes itself, or that a node of its own comes before. */
export function traceLangChainTools(tools: readonly object[]): void {
  const intercepted = isList(tools) ? interceptTools(tools) : undefined;
  if (!intercepted || intercepted.length < tools.length) {
    throw new UsageError(`traceLangChainTools takes a list of LangChain tools, but got ${preview(tools)}.`);
  }
  adapter.api.registerTools(intercepted);
}

/** Stands around `_call`, the body that LangChain runs once the arguments are valid. Gives the tools that have one. */
export function interceptTools(tools: readonly unknown[]): ToolIdentity[] {
  const api = adapter.enable();
  const intercepted = [];
  for (const tool of tools) {
    if (!isRecord(tool) || typeof tool.name !== 'string' || !api.patch(tool, '_call', routeCall)) continue;
    api.patch(tool, 'toJSON', (_scope, proceed) => Object.defineProperty(proceed(), INTERCEPTED, { value: true }));
    intercepted.push({ name: tool.name, body: tool.func });
  }
  return intercepted;
}

async function routeCall(
  scope: AdapterScope,
  proceed: () => unknown,
  [args, manager, config]: Params,
  tool: Tool,
): Promise<unknown> {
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
