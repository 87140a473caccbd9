import { isRecord } from '../../util/values.ts';
import type { OfferedTool } from '../ai-sdk/protocol.ts';
import { type AdapterScope, defineAdapter } from '../api/index.ts';
import { methodOwner } from '../helpers.ts';
import { type CallParams, callsOf } from './calls.ts';
import type { Listing } from './refusals.ts';

type RequestParams = [
  request: { method?: string; params?: CallParams & { taskId?: string } } | undefined,
  ...unknown[],
];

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
  api.patch(target, 'callTool', (scope, proceed, [params, ...options]: [CallParams | undefined], self: object) =>
    callTool(scope, self, params, options, proceed),
  );
  // `callTool` ends here too, and so do the APIs for tasks, which go past it.
  api.patch(target, 'request', (scope, proceed, [request, ...options]: RequestParams, self: object) => {
    const { method = '', params } = request ?? {};
    if (method === 'tools/call') return callTool(scope, self, params, options, proceed);
    return method.startsWith('tasks/') ? callsOf(scope, self).askAboutTask(method, params?.taskId, proceed) : proceed();
  });
  return client;
}

function callTool(
  scope: AdapterScope,
  client: object,
  params: CallParams | undefined,
  options: unknown[],
  send: () => unknown,
): unknown {
  const calls = callsOf(scope, client);
  if (typeof params?.name !== 'string' || calls.isSending(scope, params)) return send();
  const listing = listed.get(client);
  if (listing) {
    scope.expectTools([...listing.keys()]);
    scope.offerTools([...listing.values()]);
  }
  const wantsTask = [params, ...options].some((one) => isRecord(one) && isRecord(one.task));
  return calls.call(scope, { params, listing, wantsTask, send });
}
