import type * as GenaiPrices from '@pydantic/genai-prices';
import type { Billing } from '../trace/events.ts';
import { lazyLibrary } from '../trace/library.ts';
import type { Usage } from '../trace/trace.ts';

/** The tokens and searches of one model call, with 0 for the kinds that it did not report. */
export type PricedUsage = { readonly [Kind in keyof Usage]: number } & { readonly webSearches: number };

interface Call {
  model: string;
  provider: string | null;
  billing: Billing;
  startedAt: number | null;
}

const table = lazyLibrary<typeof GenaiPrices>('@pydantic/genai-prices');

/** A call's cost by the bundled table, or `null` where the table does not know the model. */
export function tablePrice(call: Call, usage: PricedUsage): number | null {
  const { serviceTier, cacheWrite1hTokens = 0, pricedAt = call.startedAt } = call.billing;
  const counts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    output_reasoning_tokens: Math.min(usage.reasoningTokens, usage.outputTokens),
    ...(cacheWrite1hTokens > 0 && { cache_write_1h_tokens: cacheWrite1hTokens }),
    ...(usage.webSearches > 0 && { web_searches: usage.webSearches }),
  };
  const when = {
    ...(pricedAt !== null && { timestamp: new Date(pricedAt) }),
    ...(serviceTier !== undefined && { priceContext: { service_tier: serviceTier } }),
  };

  for (const [model, seller] of lookups(call)) {
    const price = table().calcPrice(counts, model, { ...seller, ...when });
    // An empty price list means "unpriced", unless the model is sold as free.
    if (price && (Object.keys(price.model_price).length > 0 || model.endsWith(':free'))) return price.total_price;
  }
  return null;
}

/** The host that was paid comes first; then the model's maker. */
function* lookups({ model, provider, billing }: Call): Generator<[string, GenaiPrices.PriceOptions]> {
  const name = model.replace(/^models\//, '');
  if (billing.url) yield [name, { providerApiUrl: billing.url }];
  if (provider) yield [name, { providerId: provider }];
  yield [name, {}];

  const [, prefix, rest] = /^([\w.-]+)[/:](.+)$/.exec(name) ?? [];
  if (prefix && rest) yield [rest, { providerId: prefix }];
}
