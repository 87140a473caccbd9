import type { PartialUsage } from '../trace/events.ts';
import type { Usage } from '../trace/trace.ts';

export const TOKEN_KINDS = [
  'inputTokens',
  'outputTokens',
  'cacheReadTokens',
  'cacheWriteTokens',
  'reasoningTokens',
] as const;

/** A measurement, or `null` for anything that cannot be one. */
export function measured(value: unknown): number | null {
  return typeof value === 'number' && value >= 0 && value < Infinity ? value : null;
}

/** Usage whose totals include their parts, and a note where the source's did not. */
export function readUsage(given: PartialUsage | null | undefined): { usage: Usage | null; note?: string } {
  if (!given) return { usage: null };
  const usage = {
    inputTokens: measured(given.inputTokens),
    outputTokens: measured(given.outputTokens),
    cacheReadTokens: measured(given.cacheReadTokens),
    cacheWriteTokens: measured(given.cacheWriteTokens),
    reasoningTokens: measured(given.reasoningTokens),
  };
  if (usage.inputTokens === null && usage.outputTokens === null) return { usage: null };

  const notes = [];
  const cached = (usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0);
  if (usage.inputTokens !== null && cached > usage.inputTokens) {
    notes.push(`inconsistent usage: ${cached} cached tokens exceed ${usage.inputTokens} input, so they were added`);
    usage.inputTokens += cached;
  }
  const reasoning = usage.reasoningTokens ?? 0;
  if (usage.outputTokens !== null && reasoning > usage.outputTokens) {
    notes.push(
      `inconsistent usage: ${reasoning} reasoning tokens exceed ${usage.outputTokens} output, so they were added`,
    );
    usage.outputTokens += reasoning;
  }
  return notes.length > 0 ? { usage, note: notes.join('; ') } : { usage };
}

/** Binary fractions must not decide a strict comparison: 0.1 + 0.2 costs 0.3. */
export function roundCost(usd: number): number {
  return Math.round(usd * 1e12) / 1e12;
}
