import { validatorFor } from '../check/valid-calls.ts';
import { isRecord } from '../util/values.ts';
import type { OfferedTool } from './ai-sdk/protocol.ts';
import { type AdapterScope, defineAdapter, type ToolCallHandle } from './api/index.ts';
import { methodOwner } from './helpers.ts';

interface CallParams {
  name: string;
  arguments?: unknown;
}

type Listing = Map<string, OfferedTool>;

/** The protocol's code for an unknown tool or bad arguments. */
const INVALID_PARAMS = -32_602;

const adapter = defineAdapter({ name: 'MCP', kind: 'client' });

/** What each client has listed, often long before a run. */
const listed = new WeakMap<object, Listing>();

/** Traces the tool calls of an MCP client, v1 or v2, or of every client, given the `Client` class. */
export function traceMcp<Client extends object>(client: Client): Client {
  const target = methodOwner(client, ['callTool', 'listTools'], 'traceMcp', 'an MCP client or the Client class');
  const api = adapter.enable();
  api.patchAlways(target, 'listTools', async (proceed, _params, self: object) => {
    const page = (await proceed()) as { tools: OfferedTool[] };
    const tools = listed.get(self) ?? new Map<string, OfferedTool>();
    for (const tool of page.tools) tools.set(tool.name, tool);
    listed.set(self, tools);
    api.registerTools(self, [...tools.values()]);
    api.current()?.expectTools([...tools.keys()]);
    return page;
  });
  api.patchAlways(target, 'close', (proceed, _params, self: object) => {
    api.registerTools(self, []);
    return proceed();
  });
  api.patch(target, 'callTool', (scope, proceed, [params]: [CallParams | undefined], self: object) => {
    if (typeof params?.name !== 'string') return proceed();
    const tools = listed.get(self);
    if (tools) {
      scope.expectTools([...tools.keys()]);
      scope.offerTools([...tools.values()]);
    }
    return callServer(scope, params, tools, proceed);
  });
  return client;
}

async function callServer(
  scope: AdapterScope,
  { name, arguments: args = {} }: CallParams,
  listing: Listing | undefined,
  send: () => unknown,
): Promise<unknown> {
  const call = scope.startToolCall({ name, args });
  let answer: unknown;
  const run = async (): Promise<unknown> => {
    try {
      answer = await send();
    } catch (error) {
      const hasCode = isRecord(error) && error.code === INVALID_PARAMS;
      if (hasCode && (!listing?.has(name) || breaksSchema(listing, name, args))) call.invalid({ error });
      throw error;
    }
    if (isRecord(answer) && answer.isError && listing) noteRefusal(call, listing, answer);
    return answer;
  };
  // A framework's tool of the same name is this very call, and has met the doubles already.
  if (call.isRouted) {
    const result = await run();
    if (isRecord(result) && result.isError) call.end({ result, status: 'error' });
    return result;
  }
  const result = await call.route({ params: [args], run });
  return result === answer ? result : asResult(result);
}

/** An error result is an invalid call only where the server's own list shows that it is one. */
function noteRefusal(call: ToolCallHandle, listing: Listing, result: Record<string, unknown>): void {
  const text = String((result.content as { text?: unknown }[] | undefined)?.[0]?.text);
  // A v1 server sends its protocol errors as results, with the code in their text.
  const hasCode = text.startsWith(`MCP error ${INVALID_PARAMS}:`);
  if (!(listing.has(call.name) ? breaksSchema(listing, call.name, call.args) : hasCode)) return;
  // A lenient server may have run the tool all the same, unless it says that it did not, as a v2 server does.
  const wasRefused = hasCode || text.startsWith('Input validation error:');
  call.invalid({ error: text, result, executed: wasRefused ? false : null });
}

/** The server's code alone is not enough: it also stands for a bad result, after the tool has run. */
function breaksSchema(listing: Listing, name: string, args: unknown): boolean {
  const schema = listing.get(name)?.inputSchema;
  try {
    return schema !== undefined && validatorFor(schema, name)(args) !== undefined;
  } catch {
    // A schema that cannot be used shows nothing, so the call stays an error.
    return false;
  }
}

/** A stub may give a whole MCP result, or just the value. */
function asResult(value: unknown): unknown {
  if (isRecord(value) && Array.isArray(value.content)) return value;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return {
    content: text === undefined ? [] : [{ type: 'text', text }],
    ...(isRecord(value) && { structuredContent: value }),
  };
}
