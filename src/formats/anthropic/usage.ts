import type { Billing, PartialUsage } from '../../trace/events.ts';
import { type Fields, fieldsOf, listOf, numberOf, sumOf, textOf } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { knownUsage } from '../known.ts';

export const USAGE = knownUsage({
  read: `input_tokens output_tokens cache_read_input_tokens cache_creation_input_tokens iterations inference_geo speed
    service_tier cache_creation.ephemeral_5m_input_tokens cache_creation.ephemeral_1h_input_tokens cost
    output_tokens_details.thinking_tokens server_tool_use.web_search_requests server_tool_use.code_execution_requests`,
  // A credit is already in the counts. The last few are what gateways add.
  harmless: `server_tool_use.web_fetch_requests server_tool_use.tool_search_requests fallback_credit
    total_tokens prompt_tokens completion_tokens cached_tokens cost_details`,
});

/** A refusal before any output is not billed, unless it is in one of the other categories. */
const UNBILLED_REFUSALS = new Set<unknown>([null, 'cyber', 'cryptanalysis', 'general_harms']);

/** The top-level counts leave out compaction and advisor iterations, which are billed all the same. */
export function readSpend(
  message: Fields,
  blocks: readonly Fields[] = [],
): Pick<ModelReply, 'usage' | 'billing' | 'costUsd'> {
  const usage = fieldsOf(message.usage);
  if (sumOf([usage.input_tokens, usage.output_tokens]) === null) return { usage: null, billing: {}, costUsd: null };

  const iterations = listOf(usage.iterations).map(fieldsOf);
  const isItemised = iterations.length > 1 || iterations.some(({ type }) => type !== 'message');
  const attempts = isItemised ? iterations : [usage];
  const billed = attempts.filter((attempt) => !isUnbilled(attempt, attempt === attempts.at(-1), message, blocks));
  const parts = billed.map((part) => ({
    model: textOf(part.model),
    usage: tokensOf([part]),
    reported: reportOf(part),
  }));
  const region = textOf(usage.inference_geo);
  return {
    usage: { ...tokensOf(attempts), reasoningTokens: numberOf(fieldsOf(usage.output_tokens_details).thinking_tokens) },
    costUsd: numberOf(usage.cost),
    billing: {
      serviceTier: usage.speed === 'fast' ? 'fast' : (textOf(usage.service_tier) ?? undefined),
      region: region && region !== 'global' && region !== 'not_available' ? region : undefined,
      reported: reportOf(usage),
      units: hostedUnits(fieldsOf(usage.server_tool_use), blocks),
      unpriced: USAGE.unpriced(usage),
      parts: isItemised || billed.length === 0 ? parts : undefined,
    },
  };
}

/** The totals come from `tokensOf`, which also takes counts that are text. */
const reportOf = (usage: Fields): Billing['reported'] => ({
  provider: 'anthropic',
  body: { usage: { ...usage, input_tokens: 0, output_tokens: 0 } },
});

function isUnbilled(attempt: Fields, isLast: boolean, message: Fields, blocks: readonly Fields[]): boolean {
  // Code that calls tools carries on between two calls without the model.
  const isFromCode = blocks.some(({ caller }) => (fieldsOf(caller).type ?? 'direct') !== 'direct');
  if (isFromCode && attempt.input_tokens === 0 && attempt.output_tokens === 0) return true;
  if (isLast) {
    const hasOutput = blocks.some(({ type }) => type !== 'fallback');
    return (
      message.stop_reason === 'refusal' && !hasOutput && UNBILLED_REFUSALS.has(fieldsOf(message.stop_details).category)
    );
  }
  const fallback = blocks.find(({ type, from }) => type === 'fallback' && fieldsOf(from).model === attempt.model);
  return attempt.output_tokens === 0 && UNBILLED_REFUSALS.has(fieldsOf(fallback?.trigger).category);
}

/** A container is billed by the hour, unless it serves a web search or fetch. */
function hostedUnits(counts: Fields, blocks: readonly Fields[]): Record<string, number> {
  const searches = numberOf(counts.web_search_requests) ?? 0;
  const runs = blocks.filter(
    ({ type, name }) => type === 'server_tool_use' && textOf(name)?.endsWith('code_execution'),
  );
  return { web_searches: searches, code_executions: searches || counts.web_fetch_requests ? 0 : runs.length };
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
