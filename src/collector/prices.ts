import { toTraceError, UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import type { Billing } from '../trace/events.ts';
import type { Usage } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { type Charge, isDiscountTier, specialTier, type Units } from './charge.ts';
import { withoutDate } from './model-names.ts';
import { extractUnits, tableCharge, tableFee } from './price-table.ts';
import { assertRates, chargeAt, lacksRate, type Rates } from './rates.ts';
import { regionOf } from './regions.ts';
import { measured, readUsage, roundCost } from './usage.ts';

export type { Rates };

/** What one model call used, with 0 for the kinds of token that it did not report. */
export type PricedUsage = { readonly [Kind in keyof Usage]: number } & {
  readonly webSearches: number;
  /** Every count, by genai-prices' names: `input_audio_tokens`, `cache_write_1h_tokens`, `storage_searches`. */
  readonly units: Units;
  /** Absent for the standard tier. */
  readonly serviceTier: string | undefined;
  readonly region: string | undefined;
  /** When the call was made, in milliseconds since 1970. */
  readonly at: number | null;
};

/** Rates by model, or a function giving one call's cost in dollars; its `null` defers to the bundled table. */
export type Prices = Readonly<Record<string, Rates>> | ((model: string, usage: PricedUsage) => number | null);

export interface Priceable {
  model: string | null;
  provider: string | null;
  usage: Usage | null;
  billing: Billing;
  startedAt: number | null;
}

export interface Price {
  costUsd: number | null;
  /** What the rest costs, where a part has no price. */
  minCostUsd?: number;
  /** Why there is no cost, where the model and usage do not show it. */
  note?: string;
}

export function assertPrices(prices: unknown): void {
  if (prices === undefined || typeof prices === 'function') return;
  if (!isRecord(prices)) {
    throw new UsageError(`prices must be { [model]: { input, output } } or a function, but is ${preview(prices)}.`);
  }
  for (const [model, rates] of Object.entries(prices)) assertRates(rates, `prices[${preview(model)}]`);
}

/** What one call costs at the user's prices, or else the bundled table's. Never throws. */
export function priceOf(call: Priceable, prices: Prices | undefined): Price {
  try {
    let total = 0;
    const unpriced = new Set<string>();
    for (const inference of inferencesOf(call)) {
      const charge = chargeOf(inference, prices);
      if (charge === null) return { costUsd: null };
      total += charge.tokensUsd + charge.feesUsd;
      for (const reason of charge.unpriced) unpriced.add(reason);
    }
    if (unpriced.size === 0) return { costUsd: roundCost(total) };
    return { costUsd: null, minCostUsd: roundCost(total), note: [...unpriced].join(', and ') };
  } catch (error) {
    return { costUsd: null, note: toTraceError(error).message };
  }
}

/** Tiers apply to each inference, never to a sum. The reply's own fees go with the first. */
function inferencesOf(call: Priceable): Priceable[] {
  const { billing } = call;
  if (!billing.parts) return [call];
  return billing.parts.map(({ model, usage, reported }, index) => ({
    ...call,
    model: model ?? call.model,
    usage: readUsage(usage).usage,
    billing: {
      ...billing,
      reported,
      cacheWrite1hTokens: undefined,
      ...(index > 0 && { units: undefined, webSearches: undefined }),
      requestedModel: model && model !== call.model ? undefined : billing.requestedModel,
    },
  }));
}

function chargeOf(given: Priceable, prices: Prices | undefined): Charge | null {
  const { model, billing } = given;
  const usage = pricedUsage(given);
  if (model === null || usage === null) return null;
  const call = { ...given, model };

  const stated = typeof prices === 'function' ? prices(model, usage) : null;
  if (stated != null) {
    if (measured(stated) === null) throw new Error(`the prices function returned ${preview(stated)}`);
    return { tokensUsd: stated, feesUsd: 0, unpriced: [] };
  }

  const { units, serviceTier: tier } = usage;
  const region = regionOf(billing, model);
  const rates = isRecord(prices) ? ratesFor([model, billing.requestedModel, withoutDate(model)], prices) : undefined;
  const charge = rates ? chargeAt(rates, units, tier, (unit) => tableFee(call, unit)) : tableCharge(call, units);
  if (!charge) return null;
  if (rates && tier && !isDiscountTier(tier) && !rates.serviceTiers?.[tier] && charge.tokensUsd > 0) {
    charge.unpriced.push(lacksRate(`serviceTiers.${tier}`));
  }
  if (region) {
    // The user's own rates are those of the host that they use.
    const factor = rates?.regions?.[region.name] ?? (rates && !billing.region ? 1 : region.factor);
    if (factor === undefined) charge.unpriced.push(lacksRate(`regions.${region.name}`));
    charge.tokensUsd *= factor ?? 1;
  }
  // A model that the user prices at nothing, such as a local one, has nothing to add.
  if (rates?.input === 0 && rates.output === 0) return charge;
  return {
    ...charge,
    unpriced: [...charge.unpriced, ...(billing.unpriced ?? []).map((what) => `${what} may be billed`)],
  };
}

function pricedUsage({ model, usage, billing, startedAt }: Priceable): PricedUsage | null {
  if (usage?.inputTokens == null || usage.outputTokens === null) return null;
  const { inputTokens, outputTokens } = usage;
  const [cacheReadTokens, cacheWriteTokens] = [usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  const reasoningTokens = usage.reasoningTokens ?? 0;
  const units: Units = {
    ...(billing.reported && extractUnits(billing.reported)),
    ...(billing.cacheWrite1hTokens && { cache_write_1h_tokens: billing.cacheWrite1hTokens }),
    ...(billing.webSearches && { web_searches: billing.webSearches }),
    ...billing.units,
    // The trace's own counts allow for providers that copy an API but count differently.
    input_tokens: inputTokens,
    output_tokens: outputTokens,
    cache_read_tokens: cacheReadTokens,
    cache_write_tokens: cacheWriteTokens,
    output_reasoning_tokens: Math.min(reasoningTokens, outputTokens),
  };
  return {
    inputTokens,
    outputTokens,
    cacheReadTokens,
    cacheWriteTokens,
    reasoningTokens,
    webSearches: units.web_searches ?? 0,
    units,
    serviceTier: specialTier(billing.serviceTier),
    region: regionOf(billing, model ?? '')?.name,
    at: billing.pricedAt ?? startedAt,
  };
}

function ratesFor(names: (string | undefined)[], prices: Readonly<Record<string, Rates>>): Rates | undefined {
  const name = names.find((candidate) => candidate !== undefined && Object.hasOwn(prices, candidate));
  return name === undefined ? undefined : prices[name];
}
