/** A part of a text, from `start` up to `end`. */
export interface Span {
  start: number;
  end: number;
}

const SHORT_TEXT = 1000;

/** `matchAll`, which copies its pattern. That costs more than finding that a short text has no match. */
export function matchesOf(pattern: RegExp, text: string): Iterable<RegExpExecArray> {
  return text.length < SHORT_TEXT && text.search(pattern) < 0 ? [] : text.matchAll(pattern);
}

/** Where a global pattern matches. If it has groups, they match a lead that is no part of the span. */
export function spansAfterLead(pattern: RegExp, text: string): Span[] {
  return Array.from(matchesOf(pattern, text), (match) => ({
    start: match.index + (match.slice(1).find(Boolean)?.length ?? 0),
    end: match.index + match[0].length,
  }));
}

/** Where a global pattern matches some text. */
export function spansOf(pattern: RegExp, text: string): Span[] {
  const spans: Span[] = [];
  for (const { index, 0: match } of text.matchAll(pattern)) {
    if (match) spans.push({ start: index, end: index + match.length });
  }
  return spans;
}

/** In order, without those that lie inside another. Of equal spans the first stays. What overlaps is cut short. */
export function withoutOverlaps<Found extends Span>(spans: readonly Found[]): (Found & { isCut?: true })[] {
  const kept: (Found & { isCut?: true })[] = [];
  for (const span of spans.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const reached = kept.at(-1)?.end ?? 0;
    if (span.end > reached) kept.push(span.start < reached ? { ...span, start: reached, isCut: true } : span);
  }
  return kept;
}

export const toGlobal = ({ source, flags }: RegExp): RegExp => new RegExp(source, `${flags.replace(/[gy]/g, '')}g`);

export const escapeRegExp = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** Whether a span neither begins nor ends inside a word. An escape such as `\n` before it is no letter. */
export function isWholeWord(text: string, { start, end }: Span): boolean {
  const joins = (at: number): boolean => at > 0 && /^\w\w$/.test(text.slice(at - 1, at + 1));
  return (!joins(start) || text[start - 2] === '\\') && !joins(end);
}
