import type { Row } from '../../../render/rows.ts';
import { duration } from '../../../trace/preview.ts';
import { type Child, h, set, styled } from './dom.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import { type Breaches, messageView, rowView } from './row-view.ts';
import { axisOf, type Span } from './spans.ts';
import { asCost, asTime, figure } from './widgets.ts';

export interface Timeline {
  readonly element: HTMLElement;
  /** Opens a tool call, by its place in the trace, and moves the focus to it. */
  reveal(call: number): void;
}

/** Model and tool calls as bars, with what was said between them. */
export function waterfall(all: readonly Row[], breaches: Breaches): Timeline {
  const rows = all.filter((row) => row.kind !== 'message' || row.message.role !== 'system');
  const { totalMs, spans } = axisOf(rows);
  const scale =
    totalMs === null ? [h('span', 'in order, not to scale')] : [h('span', '0'), h('span', duration(totalMs))];
  const head = h('div.head', h('span', 'Call'), h('span.scale', scale), h('span', 'Time'), h('span', 'Cost'));
  const list = rowList(rows, 30, (row, place) => rowView(row, breaches, columnsOf(row, spans[place]!)));
  return { ...list, element: h('div.waterfall', rows.length > 0 && head, list.element) };
}

/** The messages in full, with the tool calls between them. */
export function conversation(all: readonly Row[], breaches: Breaches): HTMLElement {
  const rows = all.filter((row) => row.kind !== 'step');
  const build = (row: Row): HTMLElement => (row.kind === 'message' ? messageView(row) : rowView(row, breaches));
  return h('div.conversation', rowList(rows, 50, build).element);
}

function columnsOf(row: Row, span: Span | null): Child {
  if (row.kind !== 'step' && row.kind !== 'call') return null;
  const { durationMs } = row.kind === 'step' ? row.step : row.call;
  return [
    h('span.track', span && styled(h('i'), { ...span })),
    h('span.amount', figure(asTime(durationMs))),
    h('span.amount', row.kind === 'step' && figure(asCost(row.step.costUsd))),
  ];
}

/** One stop for the Tab key, however long it is: the arrow keys move within it. */
function rowList(rows: readonly Row[], height: number, build: (row: Row, place: number) => HTMLElement): Timeline {
  if (rows.length === 0) return { element: h('p.empty', 'This run recorded no calls or messages.'), reveal() {} };
  const handleOf = (item: HTMLElement): HTMLElement => item.querySelector('summary') ?? item;
  let current = 0;
  const list = lazyList(rows.length, height, (place) => {
    const item = build(rows[place]!, place);
    set(handleOf(item), { tabindex: place === current ? 0 : -1 });
    item.addEventListener('focusin', () => {
      set(handleOf(list.item(current)), { tabindex: -1 });
      set(handleOf(item), { tabindex: 0 });
      current = place;
    });
    return item;
  });
  list.element.addEventListener('keydown', (event) => {
    const place = placeAfterKey(event, current, rows.length);
    if (place !== undefined) handleOf(list.item(place)).focus();
  });
  return {
    element: list.element,
    reveal(call) {
      const item = list.item(rows.findIndex((row) => row.kind === 'call' && row.index === call));
      handleOf(set(item, { open: '' })).focus({ preventScroll: true });
      item.scrollIntoView({ block: 'center' });
    },
  };
}
