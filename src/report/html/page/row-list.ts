import type { Row } from '../../../render/rows.ts';
import { count, whole } from '../../../util/format.ts';
import { button, type Child, fill, h, set } from './dom.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import { type Query, rowMatches } from './query.ts';

const ROW_HEIGHT = 28;

export interface RowList {
  readonly element: HTMLElement;
  /** Opens a tool call, by its place in the trace, and moves the focus to it. */
  reveal(call: number): void;
}

const handleOf = (item: HTMLElement): HTMLElement => item.querySelector('summary') ?? item;

/** One stop for the Tab key, however long it is: the arrow keys move within it. `head` stays in view above it. */
export function rowList(
  rows: readonly Row[],
  query: Query,
  build: (row: Row, place: number) => HTMLElement,
  head?: Child,
): RowList {
  if (rows.length === 0) return { element: h('p.empty', 'This run recorded no calls or messages.'), reveal() {} };
  const matches = new Set(rows.flatMap((row, place) => (rowMatches(row, query) ? place : [])));
  let current = 0;

  const list = lazyList(rows.length, ROW_HEIGHT, (place) => {
    const item = build(rows[place]!, place);
    item.classList.toggle('match', matches.has(place));
    set(handleOf(item), { tabindex: place === current ? 0 : -1 });
    item.addEventListener('focusin', () => makeCurrent(place));
    return item;
  });
  list.element.addEventListener('keydown', (event) => {
    const place = placeAfterKey(event, current, rows.length);
    if (place !== undefined) handleOf(list.item(place)).focus();
  });

  function makeCurrent(place: number): HTMLElement {
    set(handleOf(list.item(current)), { tabindex: -1 });
    return set(handleOf(list.item((current = place))), { tabindex: 0 });
  }
  function open(place: number): HTMLElement {
    set(list.item(place), { open: '' }).scrollIntoView({ block: 'center' });
    return makeCurrent(place);
  }

  return {
    element: h('div', h('div.pinned', matches.size > 0 && stepper([...matches], open), head), list.element),
    reveal: (call) => open(rows.findIndex((row) => row.kind === 'call' && row.index === call)).focus(),
  };
}

/** The browser's own Find cannot see rows that are closed or not yet built. */
function stepper(places: readonly number[], open: (place: number) => void): HTMLElement {
  const all = count(places.length, 'match', 'matches');
  const tally = set(h('span.quiet', all), { role: 'status' });
  let next = 0;
  const step = (): void => {
    open(places[next]!);
    fill(tally, `${whole(next + 1)} of ${all}`);
    next = (next + 1) % places.length;
  };
  return h('p.stepper', button('Next match', step), tally);
}
