import type { RequestedCall } from '../../trace/events.ts';
import { unpricedTools } from '../content.ts';
import { type Fields, fieldsOf, listOf, numberOf, sumOf, textOf } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { readUsage } from '../gemini/reply.ts';
import { knownUsage } from '../known.ts';

const USAGE = knownUsage({
  read: `total_input_tokens total_output_tokens total_thought_tokens total_cached_tokens total_tool_use_tokens
    input_tokens_by_modality output_tokens_by_modality cached_tokens_by_modality tool_use_tokens_by_modality
    grounding_tool_count`,
  harmless: 'total_tokens initial_input_tokens',
});

/** Only their tokens are billed. */
const FREE_TOOLS = new Set(['code_execution', 'url_context', 'file_search', 'tool_search']);

export function readSpend(interaction: Fields, calls: readonly RequestedCall[]): Pick<ModelReply, 'usage' | 'billing'> {
  const usage = fieldsOf(interaction.usage);
  if (numberOf(usage.total_input_tokens) === null) return { usage: null, billing: {} };

  const usageMetadata = asUsageMetadata(usage);
  const grounding = listOf(usage.grounding_tool_count)
    .map(fieldsOf)
    .filter(({ count }) => numberOf(count));
  const searches = sumOf(grounding.filter(({ type }) => type === 'google_search').map(({ count }) => count)) ?? 0;
  const isPriced = (name: unknown): boolean =>
    FREE_TOOLS.has(String(name)) || (name === 'google_search' && searches > 0);
  return {
    usage: readUsage(usageMetadata),
    billing: {
      serviceTier: textOf(interaction.service_tier) ?? undefined,
      reported: { provider: 'google', body: { usageMetadata } },
      units: { web_searches: searches },
      unpriced: [
        ...USAGE.unpriced(usage),
        ...unpricedTools(calls.filter(({ name }) => !isPriced(name))),
        ...(grounding.every(({ type }) => isPriced(type)) ? [] : ['grounding in maps or in your own data']),
      ],
    },
  };
}

/** The same counts under the names of `generateContent`, which are the ones that genai-prices reads. */
function asUsageMetadata(usage: Fields): Fields {
  const details = (kind: string): object[] =>
    listOf(usage[`${kind}_tokens_by_modality`])
      .map(fieldsOf)
      .map(({ modality, tokens }) => ({ modality: textOf(modality)?.toUpperCase(), tokenCount: tokens }));
  return {
    promptTokenCount: usage.total_input_tokens,
    candidatesTokenCount: usage.total_output_tokens,
    thoughtsTokenCount: usage.total_thought_tokens,
    cachedContentTokenCount: usage.total_cached_tokens,
    toolUsePromptTokenCount: usage.total_tool_use_tokens,
    promptTokensDetails: details('input'),
    candidatesTokensDetails: details('output'),
    cacheTokensDetails: details('cached'),
    toolUsePromptTokensDetails: details('tool_use'),
  };
}
