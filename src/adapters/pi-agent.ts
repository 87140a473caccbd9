import { isRecord, overriding } from '../util/values.ts';
import { type AdapterScope, defineAdapter, type FrameworkReply, type ModelCallHandle } from './api/index.ts';
import { asContentResult, methodOwner, requestedCall } from './helpers.ts';

interface Tool {
  name: string;
  description?: string;
  parameters?: unknown;
  execute: (id: string, args: unknown, ...rest: unknown[]) => unknown;
}

interface Block {
  type: string;
  text?: string;
  id: string;
  name: string;
  arguments?: unknown;
}

interface Message {
  role: string;
  content: Block[];
  model: string;
  responseModel?: string;
  provider: string;
  stopReason: string;
  errorMessage?: string;
  usage?: { input: number; output: number; cacheRead: number; cacheWrite: number };
}

interface Event {
  type: string;
  message?: Message;
  toolCallId: string;
  result?: { content?: Block[] };
}

interface Agent {
  state: { tools: Tool[] };
}

interface LoopConfig {
  beforeToolCall?: (context: { toolCall: Block }, signal: unknown) => unknown;
}

const adapter = defineAdapter({ name: 'pi-agent-core' });

/** Traces the agents of pi-agent-core, given its `Agent` class, or one agent. Outside a run it changes nothing. */
export function tracePiAgent(agent: object): void {
  const methods = ['createContextSnapshot', 'createLoopConfig', 'processEvents'];
  const target = methodOwner(agent, methods, 'tracePiAgent', "pi-agent-core's Agent class");
  const api = adapter.enable();
  api.patch(target, 'createContextSnapshot', (scope, proceed) => {
    const context = proceed() as Agent['state'];
    scope.controlTools(context.tools.map(({ name, execute }) => ({ name, body: execute })));
    return { ...context, tools: context.tools.map((tool) => tracedTool(scope, tool)) };
  });
  api.patch(target, 'createLoopConfig', (scope, proceed) => reportingBlocks(scope, proceed() as LoopConfig));
  api.patch(target, 'processEvents', (scope, proceed, [event]: [Event], self: Agent) => {
    scope.guard(() => onEvent(scope, self, event));
    return proceed();
  });
}

/** For the Responses API, pi joins a call's id and that of its item. */
const idOf = (id: string): string => id.split('|')[0]!;

function tracedTool(scope: AdapterScope, tool: Tool): Tool {
  const execute: Tool['execute'] = async (id, args, ...rest) => {
    const call = scope.startToolCall({ id: idOf(id), name: tool.name, args });
    let real: unknown;
    const run = async (): Promise<unknown> => (real = await tool.execute(id, args, ...rest));
    const result = await call.route({ params: [args, ...rest], body: tool.execute, run });
    return call.executed && result === real ? result : asContentResult(result, 'details');
  };
  return overriding(tool, { execute });
}

/** pi reports a call that its hook blocks, or throws on, just as it does an invalid one. */
function reportingBlocks(scope: AdapterScope, config: LoopConfig): LoopConfig {
  const { beforeToolCall } = config;
  if (!beforeToolCall) return config;
  return {
    ...config,
    async beforeToolCall(context, signal) {
      const call = requestedCall(scope, idOf(context.toolCall.id));
      try {
        const verdict = await beforeToolCall(context, signal);
        if (isRecord(verdict) && verdict.block) call?.deny({ result: verdict.reason });
        return verdict;
      } catch (error) {
        call?.deny({ error });
        throw error;
      }
    },
  };
}

/** The model call that each agent has under way. */
const modelCalls = (): Map<Agent, ModelCallHandle> => new Map();

function onEvent(scope: AdapterScope, agent: Agent, { type, message, toolCallId, result }: Event): void {
  const underWay = scope.state(modelCalls);
  if (type === 'turn_start') {
    underWay.set(agent, scope.startModelCall());
  } else if (type === 'message_end' && message?.role === 'assistant') {
    if (message.errorMessage) underWay.get(agent)?.fail(message.errorMessage);
    else underWay.get(agent)?.finish(() => replyOf(message, agent.state.tools));
  } else if (type === 'agent_end') {
    underWay.get(agent)?.fail('the agent ended before the model had answered');
  } else if (type === 'tool_execution_end') {
    // Any other call has been started or denied by now.
    requestedCall(scope, idOf(toolCallId))?.invalid({ error: textOf(result?.content ?? []) });
  }
}

const textOf = (blocks: readonly Block[]): string => blocks.map(({ text = '' }) => text).join('');

function replyOf({ content, usage, ...message }: Message, tools: readonly Tool[]): FrameworkReply {
  return {
    model: message.responseModel ?? message.model,
    provider: message.provider,
    finishReason: message.stopReason,
    text: textOf(content),
    offered: tools.map(({ name, description, parameters }) => ({ name, description, inputSchema: parameters })),
    toolCalls: content
      .filter(({ type }) => type === 'toolCall')
      .map(({ id, name, arguments: args }) => ({ id: idOf(id), name, args })),
    // pi leaves cached tokens out of `input`, and fills in zeros where a model reports nothing.
    usage:
      usage && usage.input + usage.output > 0
        ? {
            inputTokens: usage.input + usage.cacheRead + usage.cacheWrite,
            outputTokens: usage.output,
            cacheReadTokens: usage.cacheRead,
            cacheWriteTokens: usage.cacheWrite,
          }
        : null,
  };
}
