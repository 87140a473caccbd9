import { currentScope, type Scope } from '../runtime/run.ts';
import { isRecord, mapValues, overriding } from '../util/values.ts';
import { guarded, hookable, isPatched, patch } from './hooks.ts';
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
import { endCall, routeBody, startCall, watchTools } from './tool-call.ts';
import { doubledNames } from './unreachable.ts';

const NAME = 'Mastra';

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
  if (workflow !== undefined) hookWorkflows(workflow);
  const target = hookable(agent, ['wrapToolsWithHooks', 'prepareModels'], 'traceMastra', "Mastra's Agent class");
  // Inside the agent's own tool hooks, so that a call which they block does not count as executed.
  patch(target, 'wrapToolsWithHooks', (proceed, [tools, hooks]: [Record<string, Tool>, unknown], self: Agent) => {
    const scope = scopeOf(self);
    if (!scope) return proceed();
    const names = Object.keys(tools).filter((name) => tools[name]?.execute);
    watchTools(scope.run, names);
    return proceed([mapValues(tools, (tool, name) => traced(scope, name, tool as Tool)) as typeof tools, hooks]);
  });
  patch(target, 'prepareModels', (proceed, _params, self: Agent) => {
    const scope = scopeOf(self);
    if (!scope) return proceed();
    const prepared = proceed() as Promise<{ model: Model }[]>;
    return prepared.then((models) => models.map((it) => ({ ...it, model: observed(scope, it.model) })));
  });
}

function hookWorkflows(workflow: object): void {
  const target = hookable(workflow, ['createRun'], 'traceMastra', "Mastra's Workflow class second");
  patch(target, 'createRun', (proceed, _params, { steps, executionEngine }: Workflow) => {
    patch(executionEngine, 'executeStep', (executeStep, [params]: [{ step: Step }]) => {
      const scope = currentScope();
      const name = scope && toolNameOf(scope, params.step);
      if (!name) return executeStep();
      watchTools(scope.run, [name]);
      return executeStep([{ ...params, step: tracedStep(scope, name, params.step) }]);
    });
    // A stub for a step on a branch that is not taken is no mistake.
    const scope = currentScope();
    if (scope && isPatched(executionEngine, 'executeStep')) {
      watchTools(
        scope.run,
        Object.values(steps).flatMap((step) => toolNameOf(scope, step) ?? []),
      );
    }
    return proceed();
  });
}

/** Any other step counts as a tool where a double is meant for it. */
function toolNameOf({ run }: Scope, { id, __toolRef: tool }: Step): string | undefined {
  return doubledNames().get(run)?.has(id) ? id : tool?.id;
}

function tracedStep(scope: Scope, name: string, step: Step): Step {
  const { execute } = traced(scope, name, { execute: (_input, context) => step.execute(context as never) });
  return overriding(step, {
    execute: (context: { inputData: unknown }) => execute!(context.inputData, context as Options),
  });
}

function scopeOf({ name }: Agent): Scope | undefined {
  const scope = currentScope();
  return scope && { run: scope.run, parent: scope.parent, agent: name };
}

function traced(outer: Scope, name: string, tool: Tool): Tool {
  if (!tool.execute) return tool;
  const execute: Tool['execute'] = async (input, options = {}) => {
    const scope = startCall(outer, { id: options.toolCallId, name, args: input });
    const error = options.resumeData == null && guarded(outer.run, NAME, () => tool.validateInput?.(input).error);
    if (error) {
      endCall(scope, { status: 'invalid', error });
      return tool.execute!(input, options);
    }

    let isSuspended = false;
    let failure: { cause: unknown } | undefined;
    const { suspend } = options;
    const watched = suspend && { suspend: (...params: unknown[]) => ((isSuspended = true), suspend(...params)) };
    const body = async (): Promise<unknown> => {
      try {
        return await tool.execute!(input, Object.assign(copyOf(options), watched));
      } catch (thrown) {
        // The trace gets the tool's own error, and Mastra its wrapping of it.
        if (!isRecord(thrown) || thrown.id !== 'TOOL_EXECUTION_FAILED' || !thrown.cause) throw thrown;
        failure = thrown as { cause: unknown };
        throw failure.cause;
      }
    };
    return routeBody(scope, [input, options], body, () => isSuspended).catch((thrown: unknown) => {
      throw failure && failure.cause === thrown ? failure : thrown;
    });
  };
  return Object.assign(copyOf(tool), { execute });
}

/** With the hidden marks that Mastra sets. */
function copyOf<Value extends object>(value: Value): Value {
  return Object.create(Object.getPrototypeOf(value) as object, Object.getOwnPropertyDescriptors(value)) as Value;
}

function observed(scope: Scope, model: Model): Model {
  const through = (method: 'doGenerate' | 'doStream') => async (options: ModelOptions) => {
    guarded(scope.run, NAME, () => deliverResults(scope, options.prompt));
    return ModelRequest.around(scope, async (request) =>
      read(request, model, options.tools, await model[method](options)),
    );
  };
  return overriding(model, { doGenerate: through('doGenerate'), doStream: through('doStream') });
}

/** Mastra reads every reply as a stream. */
function read(request: ModelRequest, model: Model, offered: OfferedTool[] | undefined, result: Reply): Reply {
  if (request.carried) {
    request.close();
    return result;
  }

  const parts: StreamPart[] = [];
  const finish = ({ usage, finishReason, error }: Partial<StreamPart>): void =>
    request.finish(() => ({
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
      guardPart(request.scope.run, part);
      parts.push(part);
      if (part.type === 'finish' || part.type === 'error') guarded(request.scope.run, NAME, () => finish(part));
      controller.enqueue(part);
    },
    flush: () => guarded(request.scope.run, NAME, () => finish({})),
  });
  return { ...result, stream: result.stream.pipeThrough(reader) };
}
