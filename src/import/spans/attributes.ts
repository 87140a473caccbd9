// What spans mean in the OpenTelemetry GenAI, OpenInference, OpenLLMetry, AI SDK and Google ADK conventions.
import { readUsage, TOKEN_KINDS } from '../../collector/usage.ts';
import { parsedIfJson } from '../../formats/content.ts';
import { type Fields, numberOf, textOf } from '../../formats/fields.ts';
import { OTEL_PROVIDERS } from '../../formats/providers.ts';
import type { Billing, PartialUsage } from '../../trace/events.ts';
import type { Usage } from '../../trace/trace.ts';
import { isList } from '../../util/values.ts';
import type { Span } from './span.ts';

/** `other` is part of an agent's run; `foreign` may be anything. */
export type Kind = 'model' | 'tool' | 'agent' | 'handoff' | 'embedding' | 'other' | 'foreign';

const KIND_KEYS = [
  'gen_ai.operation.name',
  'openinference.span.kind',
  'ai.operationId',
  'llm.request.type',
  'traceloop.span.kind',
];
const KINDS: [RegExp, Kind][] = [
  [/embed|rerank/i, 'embedding'],
  [/^(execute_tool|tool|ai\.toolCall)$/i, 'tool'],
  [/^(chat|generate_content|(text_)?completion|llm|ai\.\w+\.do(Generate|Stream))$/i, 'model'],
  [/^(invoke_agent|agent|ai\.(generate|stream)(Text|Object))$/i, 'agent'],
];

/** The first of these attributes that the span has. OpenInference writes a marker in place of hidden content. */
export function first(attributes: Fields, ...keys: string[]): unknown {
  for (const key of keys) if (attributes[key] != null && attributes[key] !== '__REDACTED__') return attributes[key];
  return undefined;
}

export const text = (attributes: Fields, ...keys: string[]): string | null => textOf(first(attributes, ...keys));

function number(attributes: Fields, ...keys: string[]): number | null {
  return numberOf(first(attributes, ...keys));
}

export function kindOf(span: Span): Kind {
  if (handoffOf(span)) return 'handoff';
  const { attributes } = span;
  const stated = KIND_KEYS.flatMap((key) => textOf(attributes[key]) ?? []);
  const kind = KINDS.find(([pattern]) => stated.some((name) => pattern.test(name)))?.[1];
  // ADK adds a span that sums up the parallel calls before it.
  if (kind) return kind === 'tool' && toolNameOf(span).startsWith('(merged') ? 'other' : kind;
  if (stated.length > 0) return 'other';
  if (text(attributes, 'gen_ai.tool.name') || span.name.startsWith('execute_tool ')) return 'tool';
  return modelOf(attributes).model ? 'model' : usageOf(attributes) ? 'other' : 'foreign';
}

export function toolNameOf({ name, attributes }: Span): string {
  return (
    text(attributes, 'gen_ai.tool.name', 'tool.name', 'ai.toolCall.name', 'traceloop.entity.name') ??
    name.replace(/^execute_tool /, '')
  );
}

export function handoffOf({ name, attributes }: Span): string | null {
  const isOpenInference = attributes['openinference.span.kind'] === 'TOOL' && name.startsWith('handoff to ');
  return isOpenInference ? name.slice('handoff to '.length) : text(attributes, 'gen_ai.handoff.to_agent');
}

export function agentOf({ name, attributes }: Span): string | null {
  const named = text(attributes, 'gen_ai.agent.name', 'agent.name', 'graph.node.id', 'ai.telemetry.functionId');
  return named ?? (attributes['openinference.span.kind'] ? name : null);
}

export function labelsOf(attributes: Fields): Record<string, string | null> {
  return {
    sessionId: text(attributes, 'gen_ai.conversation.id', 'session.id', 'ai.telemetry.metadata.sessionId'),
    userId: text(attributes, 'user.id', 'enduser.id', 'ai.telemetry.metadata.userId'),
  };
}

export interface ModelFacts {
  model: string | null;
  provider: string | null;
  finishReason: string | null;
  billing: Billing;
}

export function modelOf(attributes: Fields): ModelFacts {
  const requested = text(attributes, 'gen_ai.request.model', 'ai.model.id');
  const answered = text(
    attributes,
    'gen_ai.response.model',
    'llm.response.model_name',
    'llm.model_name',
    'ai.response.model',
  );
  const finish = parsedIfJson(
    first(
      attributes,
      'gen_ai.response.finish_reasons',
      'ai.response.finishReason',
      'gen_ai.completion.0.finish_reason',
      'llm.finish_reason',
    ),
  );
  const tier = text(attributes, 'openai.response.service_tier', 'gen_ai.openai.response.service_tier');
  const provider = text(
    attributes,
    'gen_ai.provider.name',
    'llm.provider',
    'gen_ai.system',
    'llm.system',
    'ai.model.provider',
  );
  const units = Object.entries(UNIT_KEYS).map(([unit, keys]) => [unit, number(attributes, ...keys)] as const);
  return {
    model: answered ?? requested,
    provider: [...OTEL_PROVIDERS].find(([, name]) => name === provider)?.[0] ?? provider,
    finishReason: textOf(isList(finish) ? finish[0] : finish),
    billing: {
      requestedModel: requested ?? undefined,
      serviceTier: tier ?? undefined,
      units: Object.fromEntries(units.flatMap(([unit, count]) => (count ? [[unit, count]] : []))),
      unpriced: attributes['tracespec.partly_priced'] ? ['a part that had no price when the span was written'] : [],
    },
  };
}

const UNIT_KEYS = {
  input_audio_tokens: ['gen_ai.usage.audio.input_tokens', 'llm.token_count.prompt_details.audio'],
  output_audio_tokens: ['gen_ai.usage.audio.output_tokens', 'llm.token_count.completion_details.audio'],
  output_image_tokens: ['gen_ai.usage.image.output_tokens'],
};

const TOKEN_KEYS: Record<keyof Usage, string[]> = {
  inputTokens: [
    'gen_ai.usage.input_tokens',
    'gen_ai.usage.prompt_tokens',
    'llm.token_count.prompt',
    'ai.usage.inputTokens',
    'ai.usage.promptTokens',
  ],
  outputTokens: [
    'gen_ai.usage.output_tokens',
    'gen_ai.usage.completion_tokens',
    'llm.token_count.completion',
    'ai.usage.outputTokens',
    'ai.usage.completionTokens',
  ],
  cacheReadTokens: [
    'gen_ai.usage.cache_read.input_tokens',
    'gen_ai.usage.cache_read_input_tokens',
    'llm.token_count.prompt_details.cache_read',
    'ai.usage.inputTokenDetails.cacheReadTokens',
    'ai.usage.cachedInputTokens',
  ],
  cacheWriteTokens: [
    'gen_ai.usage.cache_creation.input_tokens',
    'gen_ai.usage.cache_write.input_tokens',
    'gen_ai.usage.cache_creation_input_tokens',
    'gen_ai.usage.cache_write_input_tokens',
    'llm.token_count.prompt_details.cache_write',
    'ai.usage.inputTokenDetails.cacheWriteTokens',
  ],
  reasoningTokens: [
    'gen_ai.usage.reasoning.output_tokens',
    'gen_ai.usage.reasoning_tokens',
    'llm.usage.reasoning_tokens',
    'llm.token_count.completion_details.reasoning',
    'ai.usage.outputTokenDetails.reasoningTokens',
    'ai.usage.reasoningTokens',
  ],
};

export function usageOf(attributes: Fields): Usage | null {
  const counts: PartialUsage = {};
  for (const kind of TOKEN_KINDS) counts[kind] = number(attributes, ...TOKEN_KEYS[kind]);
  // A tracer writes 0 for counts that it was not given. tracespec's own 0 is a run that asked no model.
  if (counts.inputTokens === 0 && !counts.outputTokens && !attributes['tracespec.run_id']) return null;
  return readUsage(counts).usage;
}

export function costOf(attributes: Fields): number | null {
  return number(attributes, 'tracespec.cost_usd', 'llm.cost.total', 'gen_ai.usage.cost');
}
