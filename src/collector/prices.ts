import { toTraceError, UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { Billing } from '../trace/events.ts';
import type { Usage } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { type PricedUsage, tablePrice } from './price-table.ts';
import { measured, readUsage, roundCost } from './usage.ts';

/** Dollars per million tokens. Cached tokens default to the `input` rate. */
export interface Rates {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
  /** Dollars per search that the provider runs. Defaults to the bundled table's fee for the model. */
  webSearch?: number;
}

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
  /** Why there is no cost, where the model and usage do not show it. */
  note?: string;
}

export function assertPrices(prices: unknown): void {
  if (prices === undefined || typeof prices === 'function') return;
  if (!isRecord(prices)) {
    throw new UsageError(`prices must be { [model]: { input, output } } or a function, but is ${preview(prices)}.`);
  }
  for (const [model, rates] of Object.entries(prices)) {
    const owner = `prices[${preview(model)}]`;
    assertOptions(rates, ['input', 'output', 'cacheRead', 'cacheWrite', 'webSearch'], owner);
    for (const [kind, rate] of Object.entries({ input: null, output: null, ...(rates as object) })) {
      if (rate !== undefined) assertAmount(rate, `${owner}.${kind}`);
    }
  }
}

/** What one call costs at the user's prices, or else the bundled table's. Never throws. */
export function priceOf(call: Priceable, prices: Prices | undefined): Price {
  try {
    let total = 0;
    for (const inference of inferencesOf(call)) {
      const cost = inferenceCost(inference, prices);
      if (cost === null) return { costUsd: null };
      total += cost;
    }
    return { costUsd: roundCost(total) };
  } catch (error) {
    return { costUsd: null, note: toTraceError(error).message };
  }
}

/** Tiers apply to each inference, never to a sum. */
function inferencesOf(call: Priceable): Priceable[] {
  if (!call.billing.parts?.length) return [call];
  return call.billing.parts.map(({ model, usage, cacheWrite1hTokens }, index) => ({
    ...call,
    model: model ?? call.model,
    usage: readUsage(usage).usage,
    billing: {
      ...call.billing,
      cacheWrite1hTokens,
      webSearches: index === 0 ? call.billing.webSearches : 0,
      requestedModel: model && model !== call.model ? undefined : call.billing.requestedModel,
    },
  }));
}

function inferenceCost(call: Priceable, prices: Prices | undefined): number | null {
  const { model, billing } = call;
  if (model === null || call.usage?.inputTokens == null || call.usage.outputTokens === null) return null;
  const usage: PricedUsage = {
    inputTokens: call.usage.inputTokens,
    outputTokens: call.usage.outputTokens,
    cacheReadTokens: call.usage.cacheReadTokens ?? 0,
    cacheWriteTokens: call.usage.cacheWriteTokens ?? 0,
    reasoningTokens: call.usage.reasoningTokens ?? 0,
    webSearches: billing.webSearches ?? 0,
  };
  const fromTable = (priced: PricedUsage): number | null => tablePrice({ ...call, model }, priced);

  if (typeof prices === 'function') {
    const cost = prices(model, usage);
    if (cost == null) return fromTable(usage);
    if (measured(cost) === null) throw new Error(`the prices function returned ${preview(cost)}`);
    return cost;
  }

  const rates = prices && ratesFor([model, billing.requestedModel, withoutDate(model)], prices);
  if (!rates) return fromTable(usage);
  if (usage.webSearches === 0) return tokenCost(usage, rates);

  const searchFee = rates.webSearch ?? fromTable({ ...NO_TOKENS, webSearches: 1 });
  if (searchFee === null) throw new Error('the provider ran web searches, and its prices have no `webSearch` fee');
  return tokenCost(usage, rates) + usage.webSearches * searchFee;
}

const NO_TOKENS = { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 };

export const withoutDate = (model: string): string => model.replace(/-(\d{8}|\d{4}-\d\d-\d\d)$/, '');

function ratesFor(names: (string | undefined)[], prices: Readonly<Record<string, Rates>>): Rates | undefined {
  const name = names.find((candidate) => candidate !== undefined && Object.hasOwn(prices, candidate));
  return name === undefined ? undefined : prices[name];
}

function tokenCost(usage: PricedUsage, { input, output, cacheRead = input, cacheWrite = input }: Rates): number {
  const fresh = Math.max(0, usage.inputTokens - usage.cacheReadTokens - usage.cacheWriteTokens);
  const cached = usage.cacheReadTokens * cacheRead + usage.cacheWriteTokens * cacheWrite;
  return (fresh * input + cached + usage.outputTokens * output) / 1e6;
}
