import { EventEmitter } from 'node:events';
import { type Adapter, type AdapterApi, type AdapterScope, defineAdapter } from '../api/index.ts';
import { firstOwnerOf } from '../helpers.ts';
import { hookApprovals, type RunContext } from './approvals.ts';
import { type CallItem, hookMcpServer, onDeclaredTool, onToolEnd, onToolStart, watchAgentTools } from './calls.ts';
import { type AgentTool, sampleSdk, type ToolOwner } from './invoke.ts';
import { hookModel, onHandoff } from './model.ts';

/** The SDK sets this global as it loads. */
const TRACE_PROVIDER = Symbol.for('openai.agents.core.traceProvider');

interface Agent extends ToolOwner {
  name: string;
  model: unknown;
  tools: AgentTool[];
  handoffs: unknown[];
  mcpServers?: object[];
}

interface Runner {
  config?: { model?: unknown; modelProvider?: object };
}

/** The adapter for the OpenAI Agents SDK. A harness has it already; list it under `instrument`'s `adapters`. */
export const openAiAgentsAdapter: Adapter = defineAdapter({
  name: 'OpenAI Agents SDK',
  install(api) {
    api.onDeclaredTool((scope, name, tool) => onDeclaredTool(api, scope, name, tool));
    if (Reflect.get(globalThis, TRACE_PROVIDER)) listen(api);
    else api.intercept(globalThis, TRACE_PROVIDER, { onSet: () => listen(api) });
  },
});

/**
 * The SDK's tracing is off under test, and uploads once it is on, so its lifecycle events are used instead. Every
 * runner sends those through a Node emitter, which is the one place where all of them can be seen.
 */
function listen(api: AdapterApi): void {
  api.patchAlways(EventEmitter.prototype, 'emit', (proceed, [type, context, agent, ...rest]) => {
    const scope = typeof type === 'string' && type.startsWith('agent_') && isAgent(agent) && api.current();
    if (scope)
      scope.guard(() => onRunnerEvent(api, scope.withAgent(agent.name), type, [context as RunContext, agent, ...rest]));
    return proceed();
  });
}

/** An agent repeats its runner's events with fewer parameters. Those copies are skipped. */
function onRunnerEvent(
  api: AdapterApi,
  scope: AdapterScope,
  type: string,
  params: [RunContext, Agent, ...unknown[]],
): void {
  const [context, agent, ...rest] = params;
  const callIn = (details: unknown): CallItem => (details as { toolCall: CallItem }).toolCall;
  hookModels(api, agent);
  hookApprovals(api, context);
  sampleSdk(agent);
  watchAgentTools(api, scope, agent.tools);
  for (const server of agent.mcpServers ?? []) hookMcpServer(api, server);
  if (type === 'agent_tool_start') onToolStart(api, scope, context, rest[0] as AgentTool, callIn(rest[1]));
  else if (type === 'agent_tool_end') onToolEnd(scope, rest[1], callIn(rest[2]));
  else if (type === 'agent_handoff' && isAgent(rest[0])) onHandoff(scope, rest[0].name);
}

function isAgent(value: unknown): value is Agent {
  return Array.isArray((value as Agent | undefined)?.handoffs) && 'asTool' in (value as Agent);
}

/** A runner may hold the model. It shares `emit` with the agents, and calls it just after they do. */
function hookModels(api: AdapterApi, agent: Agent): void {
  hookModel(api, agent.model);
  api.patch(firstOwnerOf(agent, 'emit'), 'emit', (_scope, proceed, _params, { config }: Runner) => {
    if (config?.modelProvider) {
      hookModel(api, config.model);
      api.patch(config.modelProvider, 'getModel', async (_inner, getModel) => hookModel(api, await getModel()));
    }
    return proceed();
  });
}
