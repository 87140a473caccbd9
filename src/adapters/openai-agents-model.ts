import type { AsyncLocalStorage } from 'node:async_hooks';
import { type AssistantEntry, type Entry, openaiResponses, resultEvent } from '../formats/index.ts';
import { currentScope, inScope, type Run, type Scope } from '../runtime/run.ts';
import type { RequestedCall } from '../trace/events.ts';
import { newCalls, noteProposed, reportDenials } from '../transport/approvals.ts';
import { isRecord } from '../util/values.ts';
import { guarded, patch } from './hooks.ts';
import { type FrameworkReply, ModelRequest } from './model-request.ts';
import { answerBuiltIn, argumentsFrom, deliverResult, watchTools } from './tool-call.ts';

export const NAME = 'OpenAI Agents SDK';

interface Item {
  type?: string;
  id?: string;
  callId: string;
  name: string;
  arguments?: string;
  output?: unknown;
  content?: { type: string; text?: string }[];
}

interface Request {
  input: string | Item[];
  tools: { type: string; name: string; description?: string; parameters?: unknown }[];
  handoffs: { toolName: string; toolDescription?: string; inputJsonSchema?: unknown }[];
}

type Details = Record<string, number> | Record<string, number>[] | undefined;

interface Response {
  output: Item[];
  usage?: { inputTokens?: number; outputTokens?: number; inputTokensDetails?: Details; outputTokensDetails?: Details };
}

interface StreamEvent {
  type: string;
  response: Response;
}

export function hookModel(model: unknown): unknown {
  if (!isRecord(model)) return model;
  patch(model, 'getResponse', (proceed, [sent]: [Request]) => {
    const scope = currentScope();
    return scope ? respond(scope, sent, proceed as () => Promise<Response>) : proceed();
  });
  patch(model, 'getStreamedResponse', (proceed, [sent]: [Request]) => {
    const scope = currentScope();
    return scope ? stream(scope, sent, proceed as () => AsyncIterable<StreamEvent>) : proceed();
  });
  return model;
}

function respond(scope: Scope, sent: Request, send: () => Promise<Response>): Promise<Response> {
  return ModelRequest.around(prepare(scope, sent), async (request) => {
    const response = await send();
    guarded(scope.run, NAME, () => finish(request, sent, response));
    return response;
  });
}

async function* stream(scope: Scope, sent: Request, send: () => AsyncIterable<StreamEvent>): AsyncGenerator {
  const [request, events] = await ModelRequest.around(prepare(scope, sent), async (begun) => {
    return [begun, send()[Symbol.asyncIterator]()] as const;
  });
  const next = events.next.bind(events);
  try {
    for (let step; !(step = await inScope(request.scope, next)).done;) {
      const { type, response } = step.value;
      if (type === 'response_done') guarded(scope.run, NAME, () => finish(request, sent, response));
      yield step.value;
    }
  } catch (error) {
    request.fail(error);
    throw error;
  } finally {
    request.fail('the stream ended before the reply was complete');
    await events.return?.();
  }
}

const handoffTools = new WeakMap<Run, Set<string>>();

/** The SDK follows the first handoff of a reply, and ignores the others. Their results may never reach a model. */
export function handedOff(scope: Scope, to: string): void {
  const { run, agent: from } = scope;
  const calls = run.builder.tools.unfinishedAt(scope);
  const [first, ...others] = calls.filter((it) => handoffTools.get(run)?.has(it.name) && (it.agent ?? from) === from);
  if (first) answerBuiltIn(scope, first, { result: { assistant: to } });
  for (const other of others) {
    if (other.step === first!.step) answerBuiltIn(scope, other, { status: 'denied', executed: false });
  }
  run.emit({ type: 'handoff', from, to, witness: 'framework' });
}

/** Reads what a request says of the tools, and gives the scope of the agent that sends it. */
function prepare(outer: Scope, sent: Request): Scope {
  const scope = { ...outer, agent: activeAgent() ?? outer.agent };
  guarded(scope.run, NAME, () => {
    const functions = sent.tools.filter(({ type }) => type === 'function').map(({ name }) => name);
    const handoffs = sent.handoffs.map(({ toolName }) => toolName);
    watchTools(scope.run, [...functions, ...handoffs]);
    if (handoffs.length > 0)
      handoffTools.set(scope.run, new Set([...(handoffTools.get(scope.run) ?? []), ...handoffs]));
    const items = typeof sent.input === 'string' ? [] : sent.input;
    for (const item of items.slice(items.findLastIndex(({ type }) => type === 'function_call') + 1)) {
      if (item.type !== 'function_call_result') continue;
      const { output } = item;
      deliverResult(scope, item.callId, { result: isRecord(output) && output.type === 'text' ? output.text : output });
    }
  });
  return scope;
}

interface Span {
  spanData?: { type: string; name?: string; agent_name?: string };
}

const SPANS = Symbol.for('openai.agents.core.asyncLocalStorage');

/** The SDK keeps its current span even when tracing is off. */
export function currentSpan(): Span | undefined {
  return (Reflect.get(globalThis, SPANS) as AsyncLocalStorage<{ span?: Span }> | undefined)?.getStore()?.span;
}

function activeAgent(): string | undefined {
  const span = currentSpan()?.spanData;
  return span?.type === 'agent' ? span.name : span?.agent_name;
}

const isHosted = ({ type }: Item): boolean => type === 'hosted_tool_call';

/** The provider's own calls and their approvals are items of the Responses API. */
const readHosted = (items: readonly Item[]): Entry[] => openaiResponses.readConversation(items.filter(isHosted));

function finish(request: ModelRequest, sent: Request, response: Response): void {
  const { scope } = request;
  let calls: readonly RequestedCall[] = [];
  request.finish(() => {
    if (typeof sent.input !== 'string') reportDenials(readHosted(sent.input), scope);
    const reply = replyOf(sent, response);
    calls = newCalls(reply.toolCalls ?? [], scope);
    return { ...reply, toolCalls: calls };
  });
  noteProposed(calls, scope);
}

function replyOf({ tools, handoffs }: Request, { output, usage = {} }: Response): FrameworkReply {
  const detail = (details: Details, key: string): number | undefined => [details].flat()[0]?.[key];
  const hosted = (items: Item[]): AssistantEntry[] => readHosted(items).filter((entry) => entry.role === 'assistant');
  // The SDK fills in zeros where a model reports no usage.
  const isMeasured = Boolean(usage.inputTokens || usage.outputTokens);
  return {
    offered: [
      ...tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
      ...handoffs.map((it) => ({
        name: it.toolName,
        description: it.toolDescription,
        inputSchema: it.inputJsonSchema,
      })),
    ] as FrameworkReply['offered'],
    text: output
      .flatMap(({ type, content = [] }) => (type === 'reasoning' ? [] : content))
      .map(({ type, text }) => (type === 'output_text' ? text : ''))
      .join(''),
    toolCalls: output.flatMap((item): RequestedCall[] =>
      item.type === 'function_call'
        ? [{ id: item.callId ?? item.id, name: item.name, ...argumentsFrom(item.arguments), executedBy: 'client' }]
        : hosted([item]).flatMap(({ toolCalls }) => toolCalls),
    ),
    results: hosted(output).flatMap(({ results }) => results.map((result) => resultEvent(result))),
    usage: isMeasured
      ? {
          inputTokens: usage.inputTokens,
          outputTokens: usage.outputTokens,
          cacheReadTokens: detail(usage.inputTokensDetails, 'cached_tokens'),
          cacheWriteTokens: detail(usage.inputTokensDetails, 'cache_write_tokens'),
          reasoningTokens: detail(usage.outputTokensDetails, 'reasoning_tokens'),
        }
      : null,
  };
}
