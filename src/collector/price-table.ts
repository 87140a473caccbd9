import type * as GenaiPrices from '@pydantic/genai-prices';
import type { Billing } from '../trace/events.ts';
import type { Usage } from '../trace/trace.ts';
import { lazyLibrary } from '../util/library.ts';
import { memoized } from '../util/memoized.ts';

/** The tokens and searches of one model call, with 0 for the kinds that it did not report. */
export type PricedUsage = { readonly [Kind in keyof Usage]: number } & { readonly webSearches: number };

interface Call {
  model: string;
  provider: string | null;
  billing: Billing;
  startedAt: number | null;
}

const table = lazyLibrary<typeof GenaiPrices>('@pydantic/genai-prices');

type Listing = [model: string, seller: GenaiPrices.PriceOptions];

/** These cost more than the standard tier, so its price would be too low. */
const PREMIUM_TIERS = new Set(['priority', 'fast']);

/** Where the table lists a model. Finding that takes several lookups, and a suite asks again and again. */
const listingOf = memoized((key): Listing | undefined => {
  for (const [model, seller] of lookups(...(JSON.parse(key) as Parameters<typeof lookups>))) {
    const price = table().calcPrice({}, model, seller);
    // An empty price list means "unpriced", unless the model is sold as free.
    if (price && (Object.keys(price.model_price).length > 0 || model.endsWith(':free'))) return [model, seller];
  }
  return undefined;
});

/** A call's cost by the bundled table, or `null` where the table does not know the model. */
export function tablePrice(call: Call, usage: PricedUsage): number | null {
  const { url = null, serviceTier, cacheWrite1hTokens = 0, pricedAt = call.startedAt } = call.billing;
  const listing = listingOf(JSON.stringify([call.model, call.provider, url]));
  if (!listing) return null;

  const counts = {
    input_tokens: usage.inputTokens,
    output_tokens: usage.outputTokens,
    cache_read_tokens: usage.cacheReadTokens,
    cache_write_tokens: usage.cacheWriteTokens,
    output_reasoning_tokens: Math.min(usage.reasoningTokens, usage.outputTokens),
    ...(cacheWrite1hTokens > 0 && { cache_write_1h_tokens: cacheWrite1hTokens }),
    ...(usage.webSearches > 0 && { web_searches: usage.webSearches }),
  };
  const [model, seller] = listing;
  const timestamp = pricedAt === null ? undefined : new Date(pricedAt);
  const at = (tier?: string): number | null =>
    table().calcPrice(counts, model, { ...seller, timestamp, priceContext: tier ? { service_tier: tier } : undefined })
      ?.total_price ?? null;

  const price = at(serviceTier);
  if (price && PREMIUM_TIERS.has(serviceTier!) && price === at()) {
    throw new Error(`the bundled table has none for its "${serviceTier}" tier`);
  }
  return price;
}

/** The host that was paid comes first; then the model's maker. */
function* lookups(model: string, provider: string | null, url: string | null): Generator<Listing> {
  const name = model.replace(/^models\//, '');
  if (url) yield [name, { providerApiUrl: url }];
  if (provider) yield [name, { providerId: provider }];
  yield [name, {}];

  const [, prefix, rest] = /^([\w.-]+)[/:](.+)$/.exec(name) ?? [];
  if (prefix && rest) yield [rest, { providerId: prefix }];
}
