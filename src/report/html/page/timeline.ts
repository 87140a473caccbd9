import type { Row } from '../../../render/rows.ts';
import type { Trace } from '../../../trace/trace.ts';
import { duration } from '../../../util/format.ts';
import { type Child, h, styled } from './dom.ts';
import type { NamedRow } from './hits.ts';
import { type RowList, rowList } from './row-list.ts';
import { messageView, rowView, type RunContext } from './row-view.ts';
import { axisOf, callOf, type Span } from './spans.ts';
import { asCost, asTime, atLeast, figure } from './widgets.ts';

/** A column is left out where no row measured it. `undefined` is a row to which it does not apply. */
const measuresOf = ({ isLowerBound }: RunContext) => [
  { label: 'Time', format: asTime, of: (row: Row) => callOf(row)?.durationMs },
  {
    label: 'Cost',
    format: atLeast(asCost, isLowerBound),
    of: (row: Row) => (row.kind === 'step' ? row.step.costUsd : undefined),
  },
];

/** Model and tool calls as bars, with what was said between them. */
export function waterfall(trace: Trace, rows: readonly NamedRow[], context: RunContext): RowList {
  const { totalMs, spans } = axisOf(rows, trace);
  const scale =
    totalMs === null ? [h('span', 'in order, not to scale')] : [h('span', '0'), h('span', duration(totalMs))];
  const measures = measuresOf(context).filter(({ of }) => rows.some((row) => typeof of(row) === 'number'));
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
  const list = rowList(rows, context, (row, place) => rowView(row, context, columnsOf(row, spans[place]!)), head);
  list.element.classList.add('waterfall');
  return list;
}

/** The messages in full, with the tool calls between them. */
export function conversation(rows: readonly NamedRow[], context: RunContext): RowList {
  // A system prompt is long and the same in every run, so it stays folded.
  const list = rowList(rows, context, (row) =>
    row.kind === 'message' && row.message.role !== 'system'
      ? messageView(row.name, row.message)
      : rowView(row, context),
  );
  list.element.classList.add('conversation');
  return list;
}
