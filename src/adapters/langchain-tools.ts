import { UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { currentScope, type Scope } from '../runtime/run.ts';
import { isAsyncIterable, isList, isRecord } from '../util/values.ts';
import { isPatched, patch } from './hooks.ts';
import { type CallScope, endCall, routeBody, startCall } from './tool-call.ts';
import { interceptedNames } from './unreachable.ts';

interface Tool {
  name: string;
  responseFormat?: string;
}

type Params = [
  args: unknown,
  manager?: { handleToolEvent?(chunk: unknown): unknown },
  config?: { toolCall?: { id?: string } },
];

/** The descriptions that intercepted tools give to callbacks. */
const descriptions = new WeakSet<object>();

export const isIntercepted = (description: object): boolean => descriptions.has(description);

/** `interrupt()` inside a tool, which waits for a person. */
export function isInterrupt(error: unknown): boolean {
  return isRecord(error) && (error.name === 'GraphInterrupt' || error.name === 'NodeInterrupt');
}

/** Lets stubs and faults apply to LangChain tools that the agent invokes itself, or that a node of its own comes before. */
export function traceLangChainTools(tools: readonly object[]): void {
  const names = isList(tools) ? interceptTools(tools) : undefined;
  if (!names || names.length < tools.length) {
    throw new UsageError(`traceLangChainTools takes a list of LangChain tools, but got ${preview(tools)}.`);
  }
  for (const name of names) interceptedNames().add(name);
}

/** Stands around `_call`, the body that LangChain runs once the arguments are valid. Gives the tools' names. */
export function interceptTools(tools: readonly unknown[]): string[] {
  const names = [];
  for (const tool of tools) {
    if (!isRecord(tool) || typeof tool.name !== 'string') continue;
    patch(tool, '_call', (proceed, params: Params, self: Tool) => {
      const scope = currentScope();
      return scope ? call(scope, self, params, proceed) : proceed();
    });
    if (!isPatched(tool, '_call')) continue;
    patch(tool, 'toJSON', (proceed) => {
      const description = proceed() as object;
      descriptions.add(description);
      return description;
    });
    names.push(tool.name);
  }
  return names;
}

async function call(
  outer: Scope,
  tool: Tool,
  [args, manager, config]: Params,
  proceed: () => unknown,
): Promise<unknown> {
  const scope = startCall(outer, { id: config?.toolCall?.id, name: tool.name, args });
  const hasArtifact = tool.responseFormat === 'content_and_artifact';
  let artifact: unknown;
  let isPair = hasArtifact;
  const body = async (): Promise<unknown> => {
    let result = await proceed();
    if (isAsyncIterable(result) && 'next' in result) result = await drain(result as AsyncGenerator, manager);
    isPair &&= isList(result) && result.length === 2;
    if (isPair) [result, artifact] = result as unknown[];
    if (isRecord(result) && result.type === 'tool' && result.status === 'error')
      endCall(scope, { error: result.content });
    return result;
  };
  const result = await routeBody(scope, [args, config], body, isInterrupt);
  noteHandoff(scope, result);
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
export function noteHandoff({ run, agent }: CallScope, result: unknown): void {
  if (!isRecord(result) || result.lg_name !== 'Command' || result.graph !== '__parent__') return;
  for (const target of [result.goto].flat()) {
    const to = isRecord(target) ? target.node : target;
    if (typeof to === 'string' && to !== '__end__')
      run.emit({ type: 'handoff', from: agent, to, witness: 'framework' });
  }
}
