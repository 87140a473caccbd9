import type { ModelCallEvent, PartialUsage } from '../trace/events.ts';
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

  // A part that exceeds its total was evidently left out of it, unless the grand total shows otherwise.
  const addsUp = given.totalTokens === (usage.inputTokens ?? 0) + (usage.outputTokens ?? 0);
  const notes: string[] = [];
  const include = (part: number, partName: string, kind: 'inputTokens' | 'outputTokens'): void => {
    const total = usage[kind];
    if (total === null || part <= total) return;
    notes.push(
      `inconsistent usage: ${part} ${partName} tokens exceed ${total} ${kind}${addsUp ? '' : ', so they were added'}`,
    );
    if (!addsUp) usage[kind] = total + part;
  };
  include((usage.cacheReadTokens ?? 0) + (usage.cacheWriteTokens ?? 0), 'cached', 'inputTokens');
  include(usage.reasoningTokens ?? 0, 'reasoning', 'outputTokens');
  return notes.length > 0 ? { usage, note: notes.join('; ') } : { usage };
}

/** Gateways and frameworks write 0 for a count that they do not have. No prompt is 0 tokens long, and nor is an answer. */
export function withoutPlaceholderZeros(
  usage: Usage | null,
  { billing, text, toolCalls }: Pick<ModelCallEvent, 'billing' | 'text' | 'toolCalls'> = {},
): Usage | null {
  if (billing?.parts?.length === 0) return usage;
  if (usage?.inputTokens === 0) return usage.outputTokens ? { ...usage, inputTokens: null } : null;
  // Converse has no reply without counts, so there is nothing for a zero to stand in for.
  if (billing?.reported?.provider === 'aws') return usage;
  return usage?.outputTokens === 0 && (text || toolCalls?.length) ? { ...usage, outputTokens: null } : usage;
}

/** Binary fractions must not decide a strict comparison: 0.1 + 0.2 costs 0.3. */
export function roundCost(usd: number): number {
  return Math.round(usd * 1e12) / 1e12;
}
