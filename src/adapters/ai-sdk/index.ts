import { unknown } from '../../util/values.ts';
import {
  type Adapter,
  type AdapterScope,
  defineAdapter,
  type FrameworkReply,
  type ModelCallHandle,
  type ToolCallHandle,
} from '../api/index.ts';
import { reportAnswers, reportRequests } from './approvals.ts';
import {
  assertPartReachable,
  deliverResults,
  type OfferedTool,
  type Part,
  type PromptMessage,
  replyOf,
  reportInvalid,
  usageOf,
  usesTools,
} from './protocol.ts';
import { controlTools, prepareBody, type Tools } from './tools.ts';
import { noteTools, version6Hooks } from './version-6.ts';

interface Event {
  callId: string;
  functionId?: string;
  recordInputs?: boolean;
  recordOutputs?: boolean;
}

/** The AI SDK 6 gives no `callId`, and leaves the messages in `prompt` if that is where it got them. */
interface StartEvent extends Partial<Event> {
  tools?: Tools;
  messages?: PromptMessage[];
  prompt?: string | PromptMessage[];
}

interface ReplyEvent extends Event {
  provider: string;
  modelId: string;
  finishReason: string;
  usage: unknown;
  content?: Part[];
  objectText?: string;
}

type WrappingEvent<Fields> = Event & Fields & { execute: () => PromiseLike<unknown> };

/** One `generateText`, `streamText` or `generateObject`. */
interface Operation {
  scope: AdapterScope;
  tools: Tools;
  calls: Map<string, ToolCallHandle>;
  modelCall?: ModelCallHandle;
  request?: Pick<FrameworkReply, 'offered' | 'usesTools'>;
}

/** A run's operations, by the SDK's id for them. */
const operations = (): Map<string, Operation> => new Map();

/** Marks the integration of any copy of tracespec. */
const OURS = Symbol.for('tracespec.ai-sdk');

/** The SDK's telemetry hook. It uploads nothing: it only calls the integrations in this list. */
const registry = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: object[] };

/** The adapter for the Vercel AI SDK 6 and 7. `harness` and `instrument` both use it by default. */
export const aiSdkAdapter: Adapter = defineAdapter({
  name: 'AI SDK',
  install(api) {
    // In each run, since a test may have emptied the list.
    api.onRunStart(() => {
      const integrations = (registry.AI_SDK_TELEMETRY_INTEGRATIONS ??= []);
      if (!integrations.some((one) => OURS in one)) integrations.push(integration);
    });
    return () => {
      const others = registry.AI_SDK_TELEMETRY_INTEGRATIONS?.filter((one) => one !== integration);
      if (others?.length) registry.AI_SDK_TELEMETRY_INTEGRATIONS = others;
      else delete registry.AI_SDK_TELEMETRY_INTEGRATIONS;
    };
  },
});

const { api } = aiSdkAdapter;

const operationOf = ({ callId }: Event): Operation | undefined => api.current()?.state(operations).get(callId);

function on<Fields extends Event>(handle: (operation: Operation, event: Fields) => void): (event: Fields) => void {
  return (event) => {
    const operation = operationOf(event);
    operation?.scope.guard(() => handle(operation, event));
  };
}

const integration = {
  [OURS]: true,

  ...version6Hooks(api),

  onStart({ callId, functionId, tools = {}, messages, prompt }: StartEvent): void {
    const outer = api.current();
    if (!outer) return;
    const scope = functionId ? outer.withAgent(functionId) : outer;
    if (callId === undefined) noteTools(scope, tools);
    else scope.state(operations).set(callId, { scope, tools, calls: new Map() });
    scope.guard(() => {
      controlTools(scope, tools);
      reportAnswers(scope, messages ?? (Array.isArray(prompt) ? prompt : []));
    });
  },

  executeLanguageModelCall(event: WrappingEvent<{ messages: PromptMessage[]; tools?: OfferedTool[] }>) {
    const operation = operationOf(event);
    if (!operation) return event.execute();
    const { scope } = operation;
    scope.guard(() => deliverResults(scope, event.messages));
    operation.request = {
      offered: event.tools,
      usesTools: event.recordInputs === false ? undefined : usesTools(event.tools, event.messages),
    };
    return scope.aroundModelCall((call) => {
      operation.modelCall = call;
      const result = event.execute();
      return scope.hasDoubles ? result.then((reply) => checkedReply(call, reply as RawReply)) : result;
    });
  },

  onLanguageModelCallEnd: on(onReply),
  onObjectStepStart: on((operation) => {
    const scope = api.current();
    if (scope && !scope.isStopped) operation.modelCall = scope.startModelCall();
  }),
  onObjectStepEnd: on(onReply),
  onStepEnd: on<Event & { content?: Part[] }>(({ scope }, { content }) => reportRequests(scope, content)),
  onError: on<Event & { error: unknown }>(({ modelCall }, { error }) => modelCall?.fail(error)),
  onAbort: on(({ modelCall }) => modelCall?.fail('aborted')),

  executeTool(event: WrappingEvent<{ toolCall: Part }>): PromiseLike<unknown> {
    const operation = operationOf(event);
    const call = operation?.scope.guard(() => startTool(operation, event.toolCall));
    return call ? call.scope.enter(event.execute) : event.execute();
  },

  onToolExecutionEnd: on<Event & { toolOutput: Part }>(({ calls }, { toolOutput, recordOutputs }) => {
    const result = recordOutputs === false ? unknown('telemetry.recordOutputs is false') : toolOutput.output;
    const call = calls.get(toolOutput.toolCallId);
    call?.end(toolOutput.type === 'tool-error' ? { error: toolOutput.error, threw: true } : { result });
  }),
};

/** tracespec's telemetry integration, for AI SDK calls that pass their own `telemetry.integrations`. */
export const aiSdkTelemetry: object = integration;

interface RawReply {
  content?: Part[];
  stream?: ReadableStream<Part>;
}

/** The SDK ignores what its callbacks throw, so a reply can be held back only here. The wire holds back its own. */
function checkedReply({ isCaptured, scope }: ModelCallHandle, reply: RawReply): RawReply {
  if (isCaptured) return reply;
  for (const part of reply.content ?? []) assertPartReachable(scope, part);
  const stream = reply.stream?.pipeThrough(
    new TransformStream<Part, Part>({
      transform(part, controller) {
        assertPartReachable(scope, part);
        controller.enqueue(part);
      },
    }),
  );
  return stream ? { ...reply, stream } : reply;
}

function startTool({ scope, calls, tools }: Operation, part: Part): ToolCallHandle {
  const { toolCallId: id, toolName: name, input: args } = part;
  const call = scope.startToolCall({ id, name, args });
  calls.set(id, call);
  prepareBody(call, tools[name]);
  return call;
}

function onReply({ scope, modelCall, request = { usesTools: false } }: Operation, event: ReplyEvent): void {
  const { provider, modelId: model, finishReason, content = [], objectText } = event;
  modelCall?.finish(() => {
    if (event.recordInputs === false || event.recordOutputs === false) {
      scope.gap(
        'calls',
        "the AI SDK hid a model's reply. Leave telemetry.recordInputs and recordOutputs on under test.",
      );
    }
    const parts = objectText === undefined ? replyOf(content) : { text: objectText };
    return { ...parts, provider, model, finishReason, ...request, usage: usageOf(event.usage) };
  });
  reportInvalid(scope, content);
}
