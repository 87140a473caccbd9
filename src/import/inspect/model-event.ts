// What one of Inspect's model events says of a reply besides its words.
import { type Fields, fieldsOf, listOf, numberOf, textOf } from '../../formats/fields.ts';
import { anthropic, type ModelReply, openaiChat, openaiResponses } from '../../formats/index.ts';
import { isList } from '../../util/values.ts';
import type { ReplyFacts } from '../messages/turn.ts';
import { timeOf } from '../time.ts';

/** A name starts with its host, or with a client and then its host, as in `anthropic/bedrock/…`. */
const HOST_AND_MODEL = /^(?:openai-api\/|\w+\/(?=(?:bedrock|azure|vertex)\/))?([\w-]+)\/(.+)$/;

export function factsOf(request: Fields): ReplyFacts {
  const output = fieldsOf(request.output);
  const usage = fieldsOf(output.usage);
  const [input, generated] = [numberOf(usage.input_tokens), numberOf(usage.output_tokens)];
  const [cacheReadTokens, cacheWriteTokens] = [
    numberOf(usage.input_tokens_cache_read),
    numberOf(usage.input_tokens_cache_write),
  ];
  const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
  // Whether `input_tokens` includes the cache depends on the provider and on Inspect's version. The total shows it.
  const isApart = (input ?? 0) + (generated ?? 0) + cached <= (numberOf(usage.total_tokens) ?? 0);
  const inputTokens = input === null ? null : input + (isApart ? cached : 0);
  const outputTokens =
    generated === null ? null : Math.max(generated, (numberOf(usage.total_tokens) ?? 0) - (inputTokens ?? 0));
  const choices = listOf(output.choices).map(fieldsOf);
  const [, provider, name] = HOST_AND_MODEL.exec(textOf(request.model) ?? '') ?? [];
  return {
    provider,
    // On Bedrock, the region in the requested id decides the price.
    model: provider === 'bedrock' ? name : textOf(output.model ?? request.model),
    hasOtherCalls: choices.slice(1).some(({ message }) => listOf(fieldsOf(message).tool_calls).length > 0),
    finishReason: textOf(choices[0]?.stop_reason),
    usage: {
      inputTokens,
      outputTokens,
      cacheReadTokens,
      cacheWriteTokens,
      reasoningTokens: numberOf(usage.reasoning_tokens),
    },
    costUsd: numberOf(usage.total_cost),
    billing: {
      ...billingIn(fieldsOf(fieldsOf(request.call).response)),
      requestedModel: textOf(request.model) ?? undefined,
      pricedAt: timeOf(request.timestamp),
    },
  };
}

/** The provider's own reply, where it was logged, shows tiers, modalities and fees. */
function billingIn(body: Fields): ModelReply['billing'] {
  const format = isList(body.choices)
    ? openaiChat
    : isList(body.output)
      ? openaiResponses
      : isList(body.content) && anthropic;
  try {
    return format ? format.readReply(body).billing : {};
  } catch {
    // It only resembles that API's reply.
    return {};
  }
}
