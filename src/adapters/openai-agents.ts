import { EventEmitter } from 'node:events';
import { currentScope, type Scope } from '../runtime/run.ts';
import { guarded, patch } from './hooks.ts';
import type { AgentTool } from './openai-agents-invoke.ts';
import { handedOff, hookModel, NAME } from './openai-agents-model.ts';
import { type CallItem, hookMcpServer, toolEnded, toolStarted } from './openai-agents-tool.ts';

/** The SDK sets this global as it loads. */
const TRACE_PROVIDER = Symbol.for('openai.agents.core.traceProvider');
const LISTENER = Symbol.for('tracespec.openai-agents');

interface Agent {
  name: string;
  model: unknown;
  handoffs: unknown[];
  mcpServers?: object[];
}

interface Runner {
  config?: { model?: unknown; modelProvider?: object };
}

/**
 * The SDK's tracing is off under test, and uploads once it is on, so its lifecycle events are used instead. Every
 * runner sends those through a Node emitter, which is the one place where all of them can be heard.
 */
export function hookOpenAiAgents(): void {
  if (Reflect.get(globalThis, TRACE_PROVIDER)) return listen();
  if (TRACE_PROVIDER in globalThis) return;
  Object.defineProperty(globalThis, TRACE_PROVIDER, {
    configurable: true,
    set(value: unknown) {
      Object.defineProperty(globalThis, TRACE_PROVIDER, { value, writable: true, configurable: true });
      listen();
    },
  });
}

/** Node's emitter outlives a Jest sandbox, so each new one takes the place of the last as the listener. */
function listen(): void {
  const emitter = EventEmitter.prototype as { emit: (...params: unknown[]) => boolean; [LISTENER]?: typeof hear };
  const isPatched = LISTENER in emitter;
  if (emitter[LISTENER] !== hear) Object.defineProperty(emitter, LISTENER, { value: hear, configurable: true });
  if (isPatched) return;
  const { emit } = emitter;
  emitter.emit = function (...params) {
    const type = params[0];
    if (typeof type === 'string' && type.startsWith('agent_')) emitter[LISTENER]!(type, params.slice(2));
    return emit.apply(this, params);
  };
}

/** An agent repeats its runner's events with fewer parameters. Those copies are skipped. */
function hear(type: string, [agent, ...rest]: unknown[]): void {
  const outer = currentScope();
  if (!outer || !isAgent(agent)) return;
  const scope: Scope = { run: outer.run, parent: outer.parent, agent: agent.name };
  const callIn = (details: unknown): CallItem => (details as { toolCall: CallItem }).toolCall;
  guarded(scope.run, NAME, () => {
    hookModels(agent);
    agent.mcpServers?.forEach(hookMcpServer);
    if (type === 'agent_tool_start') toolStarted(scope, rest[0] as AgentTool, callIn(rest[1]));
    else if (type === 'agent_tool_end') toolEnded(scope, rest[1], callIn(rest[2]));
    else if (type === 'agent_handoff' && isAgent(rest[0])) handedOff(scope, rest[0].name);
  });
}

function isAgent(value: unknown): value is Agent {
  return Array.isArray((value as Agent | undefined)?.handoffs) && 'asTool' in (value as Agent);
}

/** A runner may hold the model. It shares `emit` with the agents, and calls it just after they do. */
function hookModels(agent: Agent): void {
  hookModel(agent.model);
  let owner: object = agent;
  while (!Object.hasOwn(owner, 'emit')) owner = Object.getPrototypeOf(owner) as object;
  patch(owner, 'emit', (proceed, _params, { config }: Runner) => {
    if (config?.modelProvider && currentScope()) {
      hookModel(config.model);
      patch(config.modelProvider, 'getModel', (getModel) =>
        currentScope() ? Promise.resolve(getModel()).then(hookModel) : getModel(),
      );
    }
    return proceed();
  });
}
