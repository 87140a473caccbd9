import type * as GenaiPrices from '@pydantic/genai-prices';
import { OLLAMA_PORT } from '../formats/providers.ts';
import type { Billing } from '../trace/events.ts';
import { lazyLibrary } from '../util/library.ts';
import { memoized } from '../util/memoized.ts';
import { type Charge, isPremiumTier, specialTier, type Units } from './charge.ts';
import { isClosedModel, isReleaseOf } from './model-names.ts';
import { DEARER_TOKENS, FEES, lacksRate } from './rates.ts';

interface Call {
  model: string;
  provider: string | null;
  billing: Billing;
  startedAt: number | null;
}

const table = lazyLibrary<typeof GenaiPrices>('@pydantic/genai-prices');

type Listing = [model: string, seller: GenaiPrices.PriceOptions];

const CACHED_MODALITIES = ['text', 'audio', 'image', 'video'].map((kind) => `cache_${kind}_read_tokens`);

/** The units that genai-prices finds in a reply's usage. */
export function extractUnits({ provider, flavor, body }: NonNullable<Billing['reported']>): Units {
  const units = table().extractUsage(table().findProvider({ providerId: provider })!, body, flavor).usage as Units;
  // Where the cache is itemised, a modality that is not listed was not cached.
  const isItemised = CACHED_MODALITIES.some((unit) => unit in units);
  return isItemised ? { ...Object.fromEntries(CACHED_MODALITIES.map((unit) => [unit, 0])), ...units } : units;
}

/** Where the table lists a model. Finding that takes several lookups, and a suite asks again and again. */
const listingOf = memoized((key): Listing | undefined => {
  const [name, provider, url] = JSON.parse(key) as [string, string | null, string | null];
  if (provider === 'ollama' || (url && URL.canParse(url) && new URL(url).port === OLLAMA_PORT)) return undefined;
  const host = hostOf(provider, url);
  for (const [model, seller] of lookups(name.replace(/^models\//, ''), provider, host)) {
    const price = table().calcPrice({}, model, seller);
    if (!price || !isReleaseOf(model, price.model)) continue;
    const isHostsPrice = host !== undefined && seller.providerId === host;
    if (!isHostsPrice && !isClosedModel(price.model)) continue;
    // An empty price list means "unpriced", unless the model is sold as free.
    if (Object.keys(price.model_price).length > 0 || model.endsWith(':free')) return [model, seller];
  }
  return undefined;
});

function calculate(call: Call, units: Units, tier?: string): GenaiPrices.PriceCalculationResult {
  const { url = null, pricedAt = call.startedAt } = call.billing;
  const listing = listingOf(JSON.stringify([call.model, call.provider, url]));
  if (!listing) return null;
  const [model, seller] = listing;
  const timestamp = pricedAt === null ? undefined : new Date(pricedAt);
  const priceContext = tier ? { [tier === 'batch' ? 'processing' : 'service_tier']: tier } : undefined;
  return table().calcPrice(units, model, { ...seller, timestamp, priceContext });
}

/** The table's fee for one use of a provider's tool. */
export function tableFee(call: Call, unit: string): number | undefined {
  const perThousand = calculate(call, {})?.model_price[`${unit}_kcount`];
  return typeof perThousand === 'number' ? perThousand / 1000 : undefined;
}

/** What the units cost by the bundled table, or `null` where the table does not know the model. */
export function tableCharge(call: Call, units: Units): Charge | null {
  const tier = specialTier(call.billing.serviceTier);
  const tokens = Object.fromEntries(Object.entries(units).filter(([unit]) => !(unit in FEES)));
  const price = calculate(call, tokens, tier);
  if (!price) return null;

  const charge: Charge = { tokensUsd: price.total_price, feesUsd: 0, unpriced: [] };
  if (tier && price.total_price > 0 && price.total_price === calculate(call, tokens)?.total_price) {
    charge.unpriced.push(lacksRate(`serviceTiers.${tier}`));
    if (!isPremiumTier(tier)) charge.tokensUsd = 0;
  }
  for (const [unit, rate] of Object.entries(DEARER_TOKENS)) {
    // Google has one rate for all input, except where it lists another.
    const isPlain = unit === 'input_audio_tokens' && price.provider.id === 'google';
    const hasRate = isPlain || unit.replace(/tokens$/, 'mtok') in price.model_price;
    if (units[unit] && !hasRate) charge.unpriced.push(lacksRate(rate));
  }
  for (const [unit, rate] of Object.entries(FEES)) {
    if (!units[unit]) continue;
    const fee = tableFee(call, unit);
    if (fee === undefined) charge.unpriced.push(lacksRate(rate));
    charge.feesUsd += units[unit] * (fee ?? 0);
  }
  return charge;
}

/** These sell a maker's closed models at the maker's prices. Any other host has prices of its own. */
const RESELLERS = new Set(['openrouter', 'azure']);

/** Their APIs and clients also serve other hosts, so these names do not say who was paid. */
const CLIENTS = /openai|anthropic|google|gemini|vertex/i;

/** The table's name for the host that was paid, where that is known. */
function hostOf(provider: string | null, url: string | null): string | undefined {
  const byUrl = url ? table().findProvider({ providerApiUrl: url }) : undefined;
  return (byUrl ?? (provider && !CLIENTS.test(provider) ? table().findProvider({ providerId: provider }) : undefined))
    ?.id;
}

/** The host that was paid comes first; then the model's maker. */
function* lookups(name: string, provider: string | null, host: string | undefined): Generator<Listing> {
  if (host) yield [name, { providerId: host }];
  if (host && !RESELLERS.has(host)) return;
  if (provider) yield [name, { providerId: provider }];
  yield [name, {}];

  const [, prefix, rest] = /^([\w.-]+)[/:](.+)$/.exec(name) ?? [];
  if (prefix && rest) yield [rest, { providerId: prefix }];
}
