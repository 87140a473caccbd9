import { isRecord } from '../util/values.ts';
import type { OfferedTool } from './ai-sdk/protocol.ts';
import { type AdapterScope, defineAdapter } from './api/index.ts';
import { methodOwner } from './helpers.ts';

interface CallParams {
  name: string;
  arguments?: unknown;
}

/** How the official servers word a call that never reached its tool, as a result or as a protocol error. */
const INVALID =
  /^(MCP error -32602: )*(Input validation error|Invalid arguments for tool|Tool \S+ (not found|disabled)$|Unknown tool)/;

const adapter = defineAdapter({ name: 'MCP', kind: 'client' });

/** What each client has listed, often long before a run. */
const listed = new WeakMap<object, Map<string, OfferedTool>>();

/** Traces the tool calls of an MCP client, v1 or v2, or of every client, given the `Client` class. */
export function traceMcp<Client extends object>(client: Client): Client {
  const target = methodOwner(client, ['callTool', 'listTools'], 'traceMcp', 'an MCP client or the Client class');
  const api = adapter.enable();
  api.patchAlways(target, 'listTools', async (proceed, _params, self: object) => {
    const page = (await proceed()) as { tools: OfferedTool[] };
    const tools = listed.get(self) ?? new Map<string, OfferedTool>();
    for (const tool of page.tools) tools.set(tool.name, tool);
    listed.set(self, tools);
    api.registerTools(page.tools.map(({ name }) => ({ name })));
    return page;
  });
  api.patch(target, 'callTool', (scope, proceed, [params]: [CallParams | undefined], self: object) => {
    if (typeof params?.name !== 'string') return proceed();
    const tools = listed.get(self);
    if (tools) scope.offerTools([...tools.values()]);
    return callServer(scope, params, proceed);
  });
  return client;
}

async function callServer(
  scope: AdapterScope,
  { name, arguments: args = {} }: CallParams,
  send: () => unknown,
): Promise<unknown> {
  const call = scope.startToolCall({ name, args });
  let answer: unknown;
  const run = async (): Promise<unknown> => {
    try {
      answer = await send();
    } catch (error) {
      if (isRecord(error) && INVALID.test(String(error.message))) call.invalid({ error });
      throw error;
    }
    const text = isRecord(answer) && answer.isError && (answer.content as { text?: string }[] | undefined)?.[0]?.text;
    if (typeof text === 'string' && INVALID.test(text)) call.invalid({ error: text, result: answer });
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

/** A stub may give a whole MCP result, or just the value. */
function asResult(value: unknown): unknown {
  if (isRecord(value) && Array.isArray(value.content)) return value;
  const text = typeof value === 'string' ? value : JSON.stringify(value);
  return {
    content: text === undefined ? [] : [{ type: 'text', text }],
    ...(isRecord(value) && { structuredContent: value }),
  };
}
