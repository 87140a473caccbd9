import { bitOf, errorInResult } from '../collector/tool-entry.ts';
import { currentScope, type Scope } from '../runtime/run.ts';
import { tracedNames } from '../runtime/tools.ts';
import { isRecord } from '../util/values.ts';
import { hookable, patch } from './hooks.ts';
import type { OfferedTool } from './model-parts.ts';
import { type CallScope, endCall, routeBody, startCall } from './tool-call.ts';

interface Call {
  name: string;
  arguments?: unknown;
}

/** How the official servers word a call that never reached its tool, as a result or as a protocol error. */
const INVALID =
  /^(MCP error -32602: )*(Input validation error|Invalid arguments for tool|Tool \S+ (not found|disabled)$|Unknown tool)/;

/** What each client has listed, often long before a run. */
const listed = new WeakMap<object, Map<string, OfferedTool>>();

/** Traces the tool calls of an MCP client, v1 or v2, or of every client, given the `Client` class. */
export function traceMcp<Client extends object>(client: Client): Client {
  const target = hookable(client, ['callTool', 'listTools'], 'traceMcp', 'an MCP client or the Client class');
  patch(target, 'listTools', async (proceed, _params, self: object) => {
    const page = (await proceed()) as { tools: OfferedTool[] };
    const tools = listed.get(self) ?? new Map<string, OfferedTool>();
    for (const tool of page.tools) {
      tools.set(tool.name, tool);
      tracedNames().add(tool.name);
    }
    listed.set(self, tools);
    return page;
  });
  patch(target, 'callTool', (proceed, [call]: [Call | undefined], self: object) => {
    const scope = currentScope();
    if (!scope || typeof call?.name !== 'string') return proceed();
    const tools = listed.get(self);
    if (tools) scope.run.emit({ type: 'tools', tools: [...tools.values()], witness: 'mcp' });
    return callServer(scope, call, proceed);
  });
  return client;
}

async function callServer(
  outer: Scope,
  { name, arguments: args = {} }: Call,
  proceed: () => unknown,
): Promise<unknown> {
  const scope = startCall(outer, { name, args }, 'mcp');
  let answer: unknown;
  const body = async (): Promise<unknown> => {
    try {
      answer = await proceed();
    } catch (error) {
      noteInvalid(scope, error);
      throw error;
    }
    if (isRecord(answer) && answer.isError) noteInvalid(scope, errorInResult(answer), answer);
    return answer;
  };
  // A framework's tool of the same name is this very call, and has met the doubles already.
  if (scope.parent.startedBy & bitOf('wrapper')) {
    const result = await body();
    if (isRecord(result) && result.isError) endCall(scope, { result, status: 'error' }, 'mcp');
    return result;
  }
  const result = await routeBody(scope, [args], body);
  return result === answer ? result : asResult(result);
}

function noteInvalid(scope: CallScope, error: unknown, result?: unknown): void {
  if (!isRecord(error) || !INVALID.test(String(error.message))) return;
  scope.parent.executed = false;
  endCall(scope, { status: 'invalid', error, result }, 'mcp');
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
