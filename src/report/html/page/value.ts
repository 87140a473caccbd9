import { whole } from '../../../util/format.ts';
import { button, fill, h, set } from './dom.ts';
import { currentSearch, marked } from './search.ts';
import { valueText } from './value-text.ts';
import { noteMore, timesMore } from './widgets.ts';

/** Laying out megabytes of text takes seconds, so the rest waits to be asked for. */
const SHOWN_CHARACTERS = 10_000;
const AROUND_MATCH = 200;

/** A value in full. It takes the focus, so that keys can scroll it. */
export const valueView = (name: string, value: unknown): HTMLElement =>
  longText(name, set(h('pre'), { tabindex: 0 }), valueText(value));

/** The start of a text, and the first match after that. The address knows it by `name`. */
export function longText(name: string, element: HTMLElement, text: string): HTMLElement {
  const shown = SHOWN_CHARACTERS * 10 ** timesMore(name);
  if (text.length <= shown) return fill(element, marked(text));
  const more = button(`Show more (${whole(text.length - shown)} characters left)`, () => {
    noteMore(name);
    (longText(name, element, text).querySelector('button') ?? element).focus({ preventScroll: true });
  });
  return fill(element, marked(text.slice(0, shown)), more, matchAfter(text, shown));
}

function matchAfter(text: string, shown: number): ReturnType<typeof marked> {
  const search = currentSearch();
  if (!search) return false;
  // A match may straddle the cut.
  search.pattern.lastIndex = shown - search.text.length + 1;
  const found = search.pattern.exec(text);
  return found && marked(`…${text.slice(found.index - AROUND_MATCH, search.pattern.lastIndex + AROUND_MATCH)}…`);
}
