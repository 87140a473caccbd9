import type { Metrics, Usage } from '../trace/trace.ts';
import { roundCost } from './usage.ts';

type Spend = Omit<Metrics, 'durationMs' | 'steps'>;

/** The sum, or `null` if there are no values or one is not measured. */
export function sumOfAll(values: readonly (number | null | undefined)[]): number | null {
  return values.length === 0 || values.some((value) => value == null) ? null : sumOfKnown(values);
}

/** The sum of those that are measured, or `null` if none is. */
export function sumOfKnown(values: readonly (number | null | undefined)[]): number | null {
  let sum = null;
  for (const value of values) if (value != null) sum = (sum ?? 0) + value;
  return sum;
}

/** Totals over model calls or turns. One part without usage makes the total unknown. */
export function totalSpend(parts: readonly { usage: Usage | null; costUsd: number | null }[]): Spend {
  const each = (kind: keyof Usage): (number | null | undefined)[] => parts.map((part) => part.usage?.[kind]);
  const inputTokens = sumOfAll(each('inputTokens'));
  const outputTokens = sumOfAll(each('outputTokens'));
  const costUsd = sumOfAll(parts.map((part) => part.costUsd));
  // Providers leave out a detail that is zero, so a detail need only be reported once.
  return {
    inputTokens,
    outputTokens,
    cacheReadTokens: inputTokens === null ? null : sumOfKnown(each('cacheReadTokens')),
    cacheWriteTokens: inputTokens === null ? null : sumOfKnown(each('cacheWriteTokens')),
    reasoningTokens: outputTokens === null ? null : sumOfKnown(each('reasoningTokens')),
    costUsd: costUsd === null ? null : roundCost(costUsd),
  };
}

/** A run's input and output tokens together. */
export const tokensOf = ({ metrics }: { metrics: Metrics }): number | null =>
  sumOfAll([metrics.inputTokens, metrics.outputTokens]);
