import { isRecord, mapValues, overriding } from '../../util/values.ts';
import {
  assertPartReachable,
  deliverResults,
  type OfferedTool,
  type Part,
  type PromptMessage,
  type ProtocolUsage,
  replyOf,
  usageOf,
} from '../ai-sdk/protocol.ts';
import {
  type AdapterApi,
  type AdapterScope,
  defineAdapter,
  type ModelCallHandle,
  type ToolIdentity,
} from '../api/index.ts';
import { methodOwner } from '../helpers.ts';

const adapter = defineAdapter({ name: 'Mastra' });

interface Agent {
  name: string;
}

interface Options {
  toolCallId?: string;
  resumeData?: unknown;
  suspend?: (...params: unknown[]) => unknown;
}

interface Tool {
  execute?: (input: unknown, options?: Options) => unknown;
  validateInput?: (input: unknown) => { error?: unknown };
}

interface ModelOptions {
  prompt: PromptMessage[];
  tools?: OfferedTool[];
}

interface Model extends Record<'doGenerate' | 'doStream', (options: ModelOptions) => Promise<Reply>> {
  provider: string;
  modelId: string;
}

interface StreamPart extends Part {
  modelId?: string;
  usage?: ProtocolUsage;
  finishReason?: string | { unified: string };
}

interface Reply {
  stream: ReadableStream<StreamPart>;
}

interface Step {
  id: string;
  /** The tool that it was made from. */
  __toolRef?: Tool & { id: string };
  execute(context: Options & { inputData: unknown }): unknown;
}

interface Workflow {
  steps: Record<string, Step>;
  executionEngine: object;
}

/**
 * Traces every Mastra agent, given the `Agent` class, and the tools that workflows run as steps, given `Workflow`.
 * Mastra has no global hook. Outside a run it changes nothing.
 */
export function traceMastra(agent: object, workflow?: object): void {
  const target = methodOwner(agent, ['wrapToolsWithHooks', 'prepareModels'], 'traceMastra', "Mastra's Agent class");
  const api = adapter.enable();
  if (workflow !== undefined) hookWorkflows(api, workflow);
  // Inside the agent's own tool hooks, so that a call which they block does not count as executed.
  api.patch(
    target,
    'wrapToolsWithHooks',
    (outer, proceed, [tools, hooks]: [Record<string, Tool>, unknown], self: Agent) => {
      const scope = outer.withAgent(self.name);
      scope.controlTools(Object.keys(tools).flatMap((name) => (tools[name]?.execute ? { name } : [])));
      return proceed([mapValues(tools, (tool, name) => traced(scope, name, tool as Tool)) as typeof tools, hooks]);
    },
  );
  api.patch(target, 'prepareModels', (outer, proceed, _params, self: Agent) => {
    const scope = outer.withAgent(self.name);
    const prepared = proceed() as Promise<{ model: Model }[]>;
    return prepared.then((models) => models.map((it) => ({ ...it, model: observed(scope, it.model) })));
  });
}

function hookWorkflows(api: AdapterApi, workflow: object): void {
  const target = methodOwner(workflow, ['createRun'], 'traceMastra', "Mastra's Workflow class second");
  // A workflow's run may be created before the test's.
  api.patchAlways(target, 'createRun', (proceed, _params, { steps, executionEngine }: Workflow) => {
    const isPatched = api.patch(executionEngine, 'executeStep', (scope, executeStep, [params]: [{ step: Step }]) => {
      const [tool] = toolOf(scope, params.step);
      if (!tool) return executeStep();
      scope.controlTools([tool]);
      return executeStep([{ ...params, step: tracedStep(scope, tool.name, params.step) }]);
    });
    // A stub for a step on a branch that is not taken is no mistake.
    const scope = api.current();
    if (isPatched) scope?.controlTools(Object.values(steps).flatMap((step) => toolOf(scope, step)));
    return proceed();
  });
}

/** Any other step counts as a tool where a double is meant for it. */
function toolOf(scope: AdapterScope, { id, __toolRef: tool }: Step): [ToolIdentity] | [] {
  const name = scope.hasDoubleFor(id) ? id : tool?.id;
  return name ? [{ name, body: tool?.execute }] : [];
}

function tracedStep(scope: AdapterScope, name: string, step: Step): Step {
  const { execute } = traced(scope, name, { execute: (_input, context) => step.execute(context as never) });
  return overriding(step, {
    execute: (context: { inputData: unknown }) => execute!(context.inputData, context as Options),
  });
}

function traced(scope: AdapterScope, name: string, tool: Tool): Tool {
  if (!tool.execute) return tool;
  const execute: Tool['execute'] = async (input, options = {}) => {
    const call = scope.startToolCall({ id: options.toolCallId, name, args: input });
    const error = options.resumeData == null && scope.guard(() => tool.validateInput?.(input).error);
    if (error) {
      call.invalid({ error });
      return tool.execute!(input, options);
    }

    let isSuspended = false;
    let failure: { cause: unknown } | undefined;
    const { suspend } = options;
    const watched = suspend && { suspend: (...params: unknown[]) => ((isSuspended = true), suspend(...params)) };
    const run = async (): Promise<unknown> => {
      try {
        return await tool.execute!(input, Object.assign(copyOf(options), watched));
      } catch (thrown) {
        // The trace gets the tool's own error, and Mastra its wrapping of it.
        if (!isRecord(thrown) || thrown.id !== 'TOOL_EXECUTION_FAILED' || !thrown.cause) throw thrown;
        failure = thrown as { cause: unknown };
        throw failure.cause;
      }
    };
    return call.route({ params: [input, options], run, isPaused: () => isSuspended }).catch((thrown: unknown) => {
      throw failure && failure.cause === thrown ? failure : thrown;
    });
  };
  return Object.assign(copyOf(tool), { execute });
}

/** With the hidden marks that Mastra sets. */
function copyOf<Value extends object>(value: Value): Value {
  return Object.create(Object.getPrototypeOf(value) as object, Object.getOwnPropertyDescriptors(value)) as Value;
}

function observed(scope: AdapterScope, model: Model): Model {
  const through = (method: 'doGenerate' | 'doStream') => async (options: ModelOptions) => {
    scope.guard(() => deliverResults(scope, options.prompt));
    return scope.aroundModelCall(async (call) => read(call, model, options.tools, await model[method](options)));
  };
  return overriding(model, { doGenerate: through('doGenerate'), doStream: through('doStream') });
}

/** Mastra reads every reply as a stream. */
function read(call: ModelCallHandle, model: Model, offered: OfferedTool[] | undefined, result: Reply): Reply {
  if (call.isCaptured) {
    call.finish(() => ({}));
    return result;
  }

  const parts: StreamPart[] = [];
  const finish = ({ usage, finishReason, error }: Partial<StreamPart>): void =>
    call.finish(() => ({
      ...replyOf(parts),
      offered,
      error,
      provider: model.provider,
      model: parts.find(({ modelId }) => modelId)?.modelId ?? model.modelId,
      usage: usageOf(usage),
      finishReason: typeof finishReason === 'object' ? finishReason.unified : finishReason,
    }));
  const reader = new TransformStream<StreamPart, StreamPart>({
    transform(part, controller) {
      assertPartReachable(call.scope, part);
      parts.push(part);
      if (part.type === 'finish' || part.type === 'error') call.scope.guard(() => finish(part));
      controller.enqueue(part);
    },
    flush: () => call.scope.guard(() => finish({})),
  });
  return { ...result, stream: result.stream.pipeThrough(reader) };
}
