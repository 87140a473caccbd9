import type { RunEndEvent } from '../trace/events.ts';
import type { Gap, Metrics, ModelCall, Usage } from '../trace/trace.ts';
import { sumOfKnown, totalSpend } from './metrics.ts';
import { priceOf, type Prices } from './prices.ts';
import { measured, readUsage, TOKEN_KINDS, withoutPlaceholderZeros } from './usage.ts';

interface RunFacts {
  calls: readonly ModelCall[];
  gaps: readonly Gap[];
  prices: Prices | undefined;
  /** Prices the run's reported usage, where nothing else names the model. */
  model: string | undefined;
  end: RunEndEvent | undefined;
  startedAt: number | null;
  /** The run is known to have called no model, as opposed to none having been seen. */
  hasNoModelCall?: boolean;
}

const FREE = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0, reasoningTokens: 0 },
  costUsd: 0,
};

/** A total that is no more than the calls with counts add up to has left out those without. */
function totalUsage(end: RunEndEvent | undefined, calls: readonly ModelCall[]): Usage | null {
  const total = withoutPlaceholderZeros(readUsage(end?.usage).usage);
  if (!total) return null;
  const whole = (kind: keyof Usage): number | null => {
    const counts = calls.map((call) => call.usage?.[kind] ?? null);
    return counts.includes(null) && (total[kind] ?? 0) <= (sumOfKnown(counts) ?? 0) ? null : total[kind];
  };
  return readUsage({ ...total, inputTokens: whole('inputTokens'), outputTokens: whole('outputTokens') }).usage;
}

/** A run's totals: the sums over its model calls, and what it reported at its end where that says more. */
export function runMetrics({ calls, gaps, prices, model, end, startedAt, hasNoModelCall }: RunFacts): Metrics {
  const usage = totalUsage(end, calls);
  const isFree = hasNoModelCall && !usage && !end?.costUsd;
  const isPartial = gaps.some((gap) => gap.missing === 'usage');
  const spend = { ...totalSpend(isFree ? [FREE] : isPartial ? [] : calls) };

  let reportSaysMore = false;
  for (const kind of TOKEN_KINDS) {
    const reported = usage?.[kind] ?? null;
    if (reported === null) continue;
    const summed = sumOfKnown(calls.map((call) => call.usage?.[kind])) ?? 0;
    reportSaysMore ||= reported > summed || spend.inputTokens === null;
    spend[kind] = Math.max(reported, summed);
  }

  const reportedCost = measured(end?.costUsd);
  if (reportedCost) {
    spend.costUsd = reportedCost;
  } else if (reportSaysMore && calls.some((call) => call.minCostUsd !== undefined)) {
    spend.costUsd = null;
  } else if (reportSaysMore) {
    const models = new Set(calls.map((call) => call.model));
    const onlyModel = end?.model ?? (models.size > 1 ? null : (calls[0]?.model ?? model ?? null));
    spend.costUsd = priceOf({ model: onlyModel, provider: null, usage: spend, billing: {}, startedAt }, prices).costUsd;
  }

  const elapsed = end?.at === undefined || startedAt === null ? null : end.at - startedAt;
  return Object.freeze({
    ...spend,
    durationMs: measured(end?.durationMs) ?? elapsed,
    steps: (calls.length === 0 && !isFree) || isPartial ? null : calls.length,
  });
}
