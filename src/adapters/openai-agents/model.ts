import { type AssistantEntry, type Entry, openaiResponses, resultEvent } from '../../formats/index.ts';
import type { RequestedCall } from '../../trace/events.ts';
import { isRecord } from '../../util/values.ts';
import type { AdapterApi, AdapterScope, FrameworkReply } from '../api/index.ts';
import { argumentsFrom, requestedCall } from '../helpers.ts';
import { activeAgent } from './context.ts';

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

export function hookModel(api: AdapterApi, model: unknown): unknown {
  if (!isRecord(model)) return model;
  api.patch(model, 'getResponse', (scope, proceed, [sent]: [Request]) =>
    respond(scope, sent, proceed as () => Promise<Response>),
  );
  api.patch(model, 'getStreamedResponse', (scope, proceed, [sent]: [Request]) =>
    stream(scope, sent, proceed as () => AsyncIterable<StreamEvent>),
  );
  return model;
}

function respond(scope: AdapterScope, sent: Request, send: () => Promise<Response>): Promise<Response> {
  return prepare(scope, sent).aroundModelCall(async (call) => {
    const response = await send();
    scope.guard(() => call.finish(() => replyOf(sent, response)));
    return response;
  });
}

async function* stream(scope: AdapterScope, sent: Request, send: () => AsyncIterable<StreamEvent>): AsyncGenerator {
  const [call, events] = await prepare(scope, sent).aroundModelCall(async (begun) => {
    return [begun, send()[Symbol.asyncIterator]()] as const;
  });
  const next = events.next.bind(events);
  try {
    for (let step; !(step = await call.scope.enter(next)).done;) {
      const { type, response } = step.value;
      if (type === 'response_done') scope.guard(() => call.finish(() => replyOf(sent, response)));
      yield step.value;
    }
  } catch (error) {
    call.fail(error);
    throw error;
  } finally {
    call.fail('the stream ended before the reply was complete');
    await events.return?.();
  }
}

/** The names under which a run's agents have offered handoffs. */
const handoffTools = (): Set<string> => new Set();

/** The SDK follows the first handoff of a reply, and ignores the others. Their results may never reach a model. */
export function onHandoff(scope: AdapterScope, to: string): void {
  const from = scope.agent;
  const names = scope.state(handoffTools);
  const [first, ...others] = scope.openToolCalls().filter((it) => names.has(it.name) && (it.agent ?? from) === from);
  first?.answer({ result: { assistant: to } });
  for (const other of others) {
    if (other.step === first!.step) other.answer({ status: 'denied', executed: false });
  }
  scope.handoff(to);
}

/** Reads what a request says of the tools, and gives the scope of the agent that sends it. */
function prepare(outer: AdapterScope, sent: Request): AdapterScope {
  const agent = activeAgent();
  const scope = agent ? outer.withAgent(agent) : outer;
  scope.guard(() => {
    const handoffs = sent.handoffs.map(({ toolName }) => toolName);
    const functions = sent.tools.filter(({ type }) => type === 'function').map(({ name }) => name);
    scope.controlTools([
      ...functions.map((name) => ({ name })),
      ...handoffs.map((name) => ({ name, isBuiltIn: true })),
    ]);
    for (const name of handoffs) scope.state(handoffTools).add(name);
    const items = typeof sent.input === 'string' ? [] : sent.input;
    for (const item of items.slice(items.findLastIndex(({ type }) => type === 'function_call') + 1)) {
      if (item.type !== 'function_call_result') continue;
      const { output } = item;
      const result = isRecord(output) && output.type === 'text' ? output.text : output;
      requestedCall(scope, item.callId)?.end({ result });
    }
  });
  return scope;
}

const isHosted = ({ type }: Item): boolean => type === 'hosted_tool_call';

/** The provider's own calls and their approvals are items of the Responses API. */
const readHosted = (items: readonly Item[]): Entry[] => openaiResponses.readConversation(items.filter(isHosted));

/** Denials before the model's latest reply are history. */
function denialsIn({ input }: Request): FrameworkReply['denials'] {
  const entries = typeof input === 'string' ? [] : readHosted(input);
  return entries
    .slice(entries.findLastIndex(({ role }) => role === 'assistant') + 1)
    .flatMap((entry) => (entry.role === 'tool' && entry.isDenied ? entry : []));
}

function replyOf(sent: Request, { output, usage = {} }: Response): FrameworkReply {
  const { tools, handoffs } = sent;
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
    denials: denialsIn(sent),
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
