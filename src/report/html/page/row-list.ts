import { type Child, h, set } from './dom.ts';
import type { NamedRow } from './hits.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import type { RunContext } from './row-view.ts';

const ROW_HEIGHT = 28;

export interface RowList {
  readonly element: HTMLElement;
  /** The row of that name, built now if need be. */
  readonly row: (name: string) => HTMLElement | undefined;
}

const handleOf = (item: HTMLElement): HTMLElement => item.querySelector('summary') ?? item;

/** One stop for the Tab key, however long it is: the arrow keys move within it. `head` stays in view above it. */
export function rowList(
  rows: readonly NamedRow[],
  { hits, currentHit }: RunContext,
  build: (row: NamedRow, place: number) => HTMLElement,
  head?: Child,
): RowList {
  if (rows.length === 0) {
    return { element: h('p.empty', 'This run recorded no calls or messages.'), row: () => undefined };
  }
  let current = 0;

  const list = lazyList(rows.length, ROW_HEIGHT, (place) => {
    const row = rows[place]!;
    const item = build(row, place);
    item.classList.toggle('match', hits.has(row.name));
    item.classList.toggle('current', row.name === currentHit);
    item.addEventListener('focusin', () => makeCurrent(place));
    // On the handle alone, so that the same keys scroll a value inside the row.
    set(handleOf(item), { tabindex: place === current ? 0 : -1 }).addEventListener('keydown', (event) => {
      const next = placeAfterKey(event, place, rows.length);
      if (next !== undefined) handleOf(list.item(next)).focus();
    });
    return item;
  });

  function makeCurrent(place: number): HTMLElement {
    set(handleOf(list.item(current)), { tabindex: -1 });
    set(handleOf(list.item((current = place))), { tabindex: 0 });
    return list.item(place);
  }

  return {
    element: h('div', head && h('div.pinned', head), list.element),
    row(name) {
      const place = rows.findIndex((row) => row.name === name);
      return place < 0 ? undefined : makeCurrent(place);
    },
  };
}
