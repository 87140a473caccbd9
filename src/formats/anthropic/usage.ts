import type { PartialUsage } from '../../trace/events.ts';
import { type Fields, fieldsOf, listOf, numberOf, sumOf, textOf } from '../fields.ts';
import type { ModelReply } from '../format.ts';

/** The top-level counts leave out compaction and advisor iterations, which are billed all the same. */
export function readSpend(given: unknown): Pick<ModelReply, 'usage' | 'billing'> {
  const usage = fieldsOf(given);
  if (sumOf([usage.input_tokens, usage.output_tokens]) === null) return { usage: null, billing: {} };

  const iterations = listOf(usage.iterations).map(fieldsOf);
  const isItemised = iterations.length > 1 || iterations.some(({ type }) => type !== 'message');
  const parts = iterations.map((part) => ({
    model: textOf(part.model),
    usage: tokensOf([part]),
    cacheWrite1hTokens: hourlyWrites(part),
  }));
  return {
    usage: {
      ...tokensOf(isItemised ? iterations : [usage]),
      reasoningTokens: numberOf(fieldsOf(usage.output_tokens_details).thinking_tokens),
    },
    billing: {
      serviceTier: usage.speed === 'fast' ? 'fast' : (textOf(usage.service_tier) ?? undefined),
      cacheWrite1hTokens: hourlyWrites(usage),
      webSearches: numberOf(fieldsOf(usage.server_tool_use).web_search_requests) ?? undefined,
      parts: isItemised ? parts : undefined,
    },
  };
}

/** Anthropic's `input_tokens` leaves out what was read from or written to the cache. */
function tokensOf(usages: readonly Fields[]): PartialUsage {
  const total = (key: string): number | null => sumOf(usages.map((usage) => usage[key]));
  const fresh = total('input_tokens');
  const cacheReadTokens = total('cache_read_input_tokens');
  const cacheWriteTokens = total('cache_creation_input_tokens');
  const inputTokens = fresh === null ? null : sumOf([fresh, cacheReadTokens, cacheWriteTokens]);
  return { inputTokens, outputTokens: total('output_tokens'), cacheReadTokens, cacheWriteTokens };
}

function hourlyWrites(usage: Fields): number | undefined {
  return numberOf(fieldsOf(usage.cache_creation).ephemeral_1h_input_tokens) ?? undefined;
}
