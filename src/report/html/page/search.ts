import { escapeRegExp } from '../../../util/spans.ts';
import { type Child, h, visible } from './dom.ts';
import { currentRoute } from './route.ts';

/** A regular expression cannot be of any length. */
export const LONGEST_SEARCH = 1000;
const MOST_MARKS = 1000;

/** Text to look for, whatever its case and however its words are spaced. */
export interface Search {
  readonly text: string;
  readonly pattern: RegExp;
  isIn(text: string | null | undefined): boolean;
}

/** The search in the address, if there is one. */
export function currentSearch(): Search | undefined {
  const text = currentRoute().search?.slice(0, LONGEST_SEARCH).trim();
  if (!text) return undefined;
  const pattern = new RegExp(escapeRegExp(text).replace(/\s+/g, '\\s+'), 'gi');
  // Control characters are shown as escapes, which only a search with a backslash can tell from the original.
  const asShown = text.includes('\\') ? visible : (same: string): string => same;
  return { text, pattern, isIn: (whole) => Boolean(whole) && asShown(whole!).search(pattern) >= 0 };
}

/** Text with what the search finds in it highlighted. */
export function marked(original: string): Child {
  const search = currentSearch();
  if (!search) return original;
  const text = visible(original);
  const parts: Child[] = [];
  let end = 0;
  for (const { 0: found, index } of text.matchAll(search.pattern)) {
    parts.push(text.slice(end, index), h('mark', found));
    end = index + found.length;
    if (parts.length >= 2 * MOST_MARKS) break;
  }
  return [parts, text.slice(end)];
}
