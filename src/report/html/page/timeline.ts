import { type Row, rowsOf } from '../../../render/rows.ts';
import { duration } from '../../../trace/preview.ts';
import type { Trace } from '../../../trace/trace.ts';
import { type Child, h, set, styled } from './dom.ts';
import { lazyList, placeAfterKey } from './lazy-list.ts';
import { type Breaches, messageView, rowView } from './row-view.ts';
import { axisOf, callOf, type Span } from './spans.ts';
import { asCost, asTime, figure } from './widgets.ts';

export interface Timeline {
  readonly element: HTMLElement;
  /** Opens a tool call, by its place in the trace, and moves the focus to it. */
  reveal(call: number): void;
}

/** A column is left out where no row measured it. `undefined` is a row to which it does not apply. */
const MEASURES = [
  { label: 'Time', format: asTime, of: (row: Row) => callOf(row)?.durationMs },
  { label: 'Cost', format: asCost, of: (row: Row) => (row.kind === 'step' ? row.step.costUsd : undefined) },
];

/** Model and tool calls as bars, with what was said between them. */
export function waterfall(trace: Trace, breaches: Breaches): Timeline {
  const rows = rowsOf(trace).filter((row) => row.kind !== 'message' || row.message.role !== 'system');
  const { totalMs, spans } = axisOf(rows, trace);
  const scale =
    totalMs === null ? [h('span', 'in order, not to scale')] : [h('span', '0'), h('span', duration(totalMs))];
  const measures = MEASURES.filter(({ of }) => rows.some((row) => typeof of(row) === 'number'));
  const head = h(
    'div.head',
    h('span', 'Call'),
    h('span.scale', scale),
    measures.map(({ label }) => h('span.amount', label)),
  );
  const columnsOf = (row: Row, span: Span | null): Child => [
    h('span.track', span && styled(h('i'), { ...span })),
    measures.map(({ of, format }) => {
      const amount = of(row);
      return h('span.amount', amount !== undefined && figure(format(amount)));
    }),
  ];
  const list = rowList(rows, 28, (row, place) => rowView(row, breaches, columnsOf(row, spans[place]!)));
  return { ...list, element: h('div.waterfall', rows.length > 0 && head, list.element) };
}

/** The messages in full, with the tool calls between them. */
export function conversation(trace: Trace, breaches: Breaches): HTMLElement {
  const rows = rowsOf(trace).filter((row) => row.kind !== 'step');
  // A system prompt is long and the same in every run, so it stays folded.
  const build = (row: Row): HTMLElement =>
    row.kind === 'message' && row.message.role !== 'system' ? messageView(row.message) : rowView(row, breaches);
  return h('div.conversation', rowList(rows, 50, build).element);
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
