import { overriding } from '../../util/values.ts';
import {
  assertPartReachable,
  deliverResults,
  type OfferedTool,
  type Part,
  type PromptMessage,
  replyOf,
  usageOf,
  usesTools,
} from '../ai-sdk/protocol.ts';
import type { AdapterScope, ModelCallHandle } from '../api/index.ts';
import { reportDeclined } from './approvals.ts';

interface ModelOptions {
  prompt: PromptMessage[];
  tools?: OfferedTool[];
}

export interface Model extends Record<'doGenerate' | 'doStream', (options: ModelOptions) => Promise<Reply>> {
  provider: string;
  modelId: string;
}

interface StreamPart extends Part {
  modelId?: string;
  usage?: unknown;
  finishReason?: string | { unified: string };
}

interface Reply {
  stream: ReadableStream<StreamPart>;
}

export function tracedModel(scope: AdapterScope, model: Model): Model {
  const through = (method: 'doGenerate' | 'doStream') => async (options: ModelOptions) => {
    scope.guard(() => {
      reportDeclined(scope, options.prompt);
      deliverResults(scope, options.prompt);
    });
    return scope.aroundModelCall(async (call) => readReply(call, model, options, await model[method](options)));
  };
  return overriding(model, { doGenerate: through('doGenerate'), doStream: through('doStream') });
}

/** Mastra reads every reply as a stream. */
function readReply(call: ModelCallHandle, model: Model, { tools, prompt }: ModelOptions, result: Reply): Reply {
  if (call.isCaptured) {
    call.finish(() => ({}));
    return result;
  }

  const parts: StreamPart[] = [];
  const finish = ({ usage, finishReason, error }: Partial<StreamPart>): void =>
    call.finish(() => ({
      ...replyOf(parts),
      offered: tools,
      usesTools: usesTools(tools, prompt),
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
