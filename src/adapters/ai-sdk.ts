import { currentScope, inScope, type Run, type Scope } from '../runtime/run.ts';
import { callTool, isWrapped } from '../runtime/tools.ts';
import { shared } from '../util/shared.ts';
import { isAsyncIterable, kindOf, unknown } from '../util/values.ts';
import { guarded, isPatched, patch } from './hooks.ts';
import {
  deliverResults,
  guardPart,
  type OfferedTool,
  type Part,
  type PromptMessage,
  type ProtocolUsage,
  replyOf,
  usageOf,
} from './model-parts.ts';
import { ModelRequest } from './model-request.ts';
import { type CallScope, endCall, permitBody, rejectCall, routeBody, startCall, watchTools } from './tool-call.ts';

const NAME = 'AI SDK';

type Tools = Record<string, { execute?: unknown } | undefined>;

interface Event {
  callId: string;
  functionId?: string;
  recordInputs?: boolean;
  recordOutputs?: boolean;
}

interface ReplyEvent extends Event {
  provider: string;
  modelId: string;
  finishReason: string;
  usage: ProtocolUsage;
  content?: Part[];
  objectText?: string;
}

type Wrapping<Fields> = Event & Fields & { execute: () => PromiseLike<unknown> };

/** One `generateText`, `streamText` or `generateObject`. */
interface Operation {
  scope: Scope;
  tools: Tools;
  calls: Map<string, CallScope>;
  request?: ModelRequest;
  offered?: OfferedTool[] | undefined;
}

/** By call id, within their run. */
const operations = new WeakMap<Run, Map<string, Operation>>();

function operationOf(callId: string): Operation | undefined {
  const scope = currentScope();
  return scope && operations.get(scope.run)?.get(callId);
}

/** The tool whose body a scope is about to enter. */
const entering = new WeakMap<Scope, unknown>();

/** The SDK's telemetry hook. It uploads nothing: it only calls the integrations in this list. */
export function hookAiSdk(): void {
  const holder = globalThis as { AI_SDK_TELEMETRY_INTEGRATIONS?: unknown[] };
  const integrations = (holder.AI_SDK_TELEMETRY_INTEGRATIONS ??= []);
  const ours = shared('ai-sdk', () => integration);
  if (!integrations.includes(ours)) integrations.push(ours);
}

function on<Fields extends Event>(handle: (operation: Operation, event: Fields) => void): (event: Fields) => void {
  return (event) => {
    const operation = operationOf(event.callId);
    if (operation) guarded(operation.scope.run, NAME, () => handle(operation, event));
  };
}

const integration = {
  onStart({ callId, functionId, tools = {} }: Event & { tools?: Tools }): void {
    const outer = currentScope();
    if (!outer) return;
    const { run } = outer;
    const scope = functionId ? { ...outer, agent: functionId } : outer;
    const ofRun = operations.get(run) ?? new Map<string, Operation>();
    operations.set(run, ofRun.set(callId, { scope, tools, calls: new Map() }));
    guarded(run, NAME, () => {
      const names = Object.keys(tools).filter((name) => typeof tools[name]?.execute === 'function');
      watchTools(run, run.toolDoubles.length === 0 ? names : names.filter((name) => interceptTool(name, tools[name]!)));
    });
  },

  executeLanguageModelCall(event: Wrapping<{ messages: PromptMessage[]; tools?: OfferedTool[] }>) {
    const operation = operationOf(event.callId);
    if (!operation) return event.execute();
    guarded(operation.scope.run, NAME, () => deliverResults(operation.scope, event.messages));
    operation.offered = event.tools;
    return ModelRequest.around(operation.scope, (request) => {
      operation.request = request;
      const { run } = operation.scope;
      return run.beforeUnwrappedTool
        ? event.execute().then((result) => guardResult(request, result as Result))
        : event.execute();
    });
  },

  onLanguageModelCallEnd: on(reply),
  onObjectStepStart: on((operation) => {
    const scope = currentScope();
    if (scope && !scope.run.stopped) operation.request = ModelRequest.beside(scope);
  }),
  onObjectStepEnd: on(reply),
  onError: on<Event & { error: unknown }>(({ request }, { error }) => request?.fail(error)),
  onAbort: on(({ request }) => request?.fail('aborted')),

  executeTool({ callId, toolCall, execute }: Wrapping<{ toolCall: Part }>): PromiseLike<unknown> {
    const operation = operationOf(callId);
    const scope = operation && guarded(operation.scope.run, NAME, () => startTool(operation, toolCall));
    return scope ? inScope(scope, execute) : execute();
  },

  onToolExecutionEnd: on<Event & { toolOutput: Part }>(({ calls }, { toolOutput, recordOutputs }) => {
    const scope = calls.get(toolOutput.toolCallId);
    if (!scope) return;
    const result = recordOutputs === false ? unknown('telemetry.recordOutputs is false') : toolOutput.output;
    endCall(scope, toolOutput.type === 'tool-error' ? { error: toolOutput.error, threw: true } : { result });
  }),
};

/** tracespec's telemetry integration, for AI SDK calls that pass their own `telemetry.integrations`. */
export const aiSdkTelemetry: object = integration;

type Result = { content?: Part[]; stream?: ReadableStream<Part> };

/** The SDK ignores what its callbacks throw, so a reply can be held back only here. The wire holds back its own. */
function guardResult({ carried, scope: { run } }: ModelRequest, result: Result): Result {
  if (carried) return result;
  for (const part of result.content ?? []) guardPart(run, part);
  const stream = result.stream?.pipeThrough(
    new TransformStream<Part, Part>({
      transform: (part, controller) => (guardPart(run, part), controller.enqueue(part)),
    }),
  );
  return stream ? { ...result, stream } : result;
}

function startTool(operation: Operation, { toolCallId: id, toolName: name, input: args }: Part): CallScope {
  const scope = startCall(operation.scope, { id, name, args });
  operation.calls.set(id, scope);
  const tool = operation.tools[name];
  if (scope.run.toolDoubles.length > 0 && isPatched(tool, 'execute')) entering.set(scope, tool?.execute);
  else if (!isWrapped(tool)) permitBody(scope);
  return scope;
}

function reply({ scope, request, offered }: Operation, event: ReplyEvent): void {
  const { provider, modelId: model, finishReason, content = [], objectText } = event;
  request?.finish(() => {
    if (event.recordInputs === false || event.recordOutputs === false) {
      const reason = "the AI SDK hid a model's reply. Leave telemetry.recordInputs and recordOutputs on under test.";
      scope.run.emit({ type: 'gap', missing: 'calls', reason });
    }
    const parts = objectText === undefined ? replyOf(content) : { text: objectText };
    return { ...parts, provider, model, finishReason, offered, usage: usageOf(event.usage) };
  });
  for (const { invalid, toolCallId: id, toolName: name, input: args, error } of content) {
    if (invalid) rejectCall(scope, { id, name, args }, 'invalid', error);
  }
}

/** The hook cannot replace a result, so a run with doubles needs the tool's own `execute`. False if it cannot have it. */
function interceptTool(name: string, tool: { execute?: unknown }): boolean {
  if (isWrapped(tool)) return true;
  const isGenerator = kindOf(tool.execute as object) === 'AsyncGeneratorFunction';
  const isAsync = kindOf(tool.execute as object) === 'AsyncFunction';
  patch(tool, 'execute', (proceed, params) => {
    const scope = currentScope() as CallScope | undefined;
    if (!scope?.run.toolDoubles.length) return proceed();
    // The agent's own code calls it.
    if (entering.get(scope) !== tool.execute) return callTool(scope, { name, params, isAsync, body: proceed });
    entering.delete(scope);
    const route: Route = (onValue) => routeBody(scope, params, () => lastValue(proceed(), onValue));
    return isGenerator ? relay(route) : route();
  });
  return isPatched(tool, 'execute');
}

type Route = (onValue?: (value: unknown) => unknown) => Promise<unknown>;

async function lastValue(result: unknown, onValue: Parameters<Route>[0]): Promise<unknown> {
  if (!isAsyncIterable(result)) return result;
  let last;
  for await (last of result) await onValue?.(last);
  return last;
}

/** A streaming tool's values as they come, and then whatever a double gives in place of the last. */
async function* relay(route: Route): AsyncGenerator {
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  const outcome = route((value) => writer.write(value));
  void Promise.allSettled([outcome]).then(() => writer.close().catch(() => {}));
  let last;
  for await (last of readable) yield last;
  const result = await outcome;
  if (result !== last) yield result;
}
