import type { ToolCall, Trace } from '../../../trace/trace.ts';
import { count } from '../../../util/format.ts';
import { showScores } from '../../case-text.ts';
import type { PageRun } from '../page-data.ts';
import { type AlignedCalls, alignCalls } from './align.ts';
import { labelled, toolCallDetail } from './call-detail.ts';
import { type Child, h, set } from './dom.ts';
import { currentRoute, go, itemAt } from './route.ts';
import { labelOfRun, placeOfRun, type Test, tests } from './tests.ts';
import { loadTrace } from './traces.ts';
import { valueLine } from './value-text.ts';
import {
  asCost,
  asCount,
  asTime,
  atLeast,
  badge,
  card,
  facts,
  fewThenMore,
  link,
  notFound,
  notice,
  opensOn,
} from './widgets.ts';

const DIFFERENCES = { call: 'the calls differ', arguments: 'the arguments differ', outcome: 'the outcomes differ' };
/** A picker with thousands of options is of no use, so it offers the runs around the one chosen. */
const MOST_OPTIONS = 500;

/** Two runs of one test, with their tool calls aligned. */
export async function sideBySideView(): Promise<HTMLElement> {
  const { test: number = '1', run = '1', other = '2' } = currentRoute();
  const test = itemAt(tests, number);
  const [left, right] = [run, other].map((place) => itemAt(test?.runs ?? [], place));
  if (!test || !left || !right) return notFound(`This report has no runs ${run} and ${other} of test ${number}.`);

  const body = await Promise.all([loadTrace(left.number), loadTrace(right.number)]).then(
    ([a, b]) => [
      h('div.pair', figures(test, left, a), figures(test, right, b)),
      h('div.pair', labelled('left.input', 'Input', a.input), labelled('right.input', 'Input', b.input)),
      callsView(alignCalls(a.toolCalls, b.toolCalls)),
      h('div.pair', answer('left.answer', a), answer('right.answer', b)),
    ],
    (error: unknown) => notice('bad', 'These runs could not be read', h('p', String(error))),
  );
  const here = { view: 'compare', test: number, run, other };
  return card(
    test.opening ?? test.name,
    h(
      'div.pair',
      picker(test, placeOfRun(test, left), 'Left', (place) => go({ ...here, run: place })),
      picker(test, placeOfRun(test, right), 'Right', (place) => go({ ...here, other: place })),
    ),
    h('div.sides', body),
  );
}

function picker(test: Test, chosen: number, side: string, onChoose: (place: number) => void): HTMLElement {
  const first = Math.max(0, chosen - MOST_OPTIONS / 2);
  const options = test.runs
    .slice(first, first + MOST_OPTIONS)
    .map((run, offset) => set(h('option', labelOfRun(test, run)), { value: first + offset + 1 }));
  const select = set(h('select', options), { id: `side-${side}`, 'aria-label': `${side} run` });
  select.value = String(chosen);
  select.addEventListener('change', () => onChoose(Number(select.value)));
  return select;
}

function figures(test: Test, run: PageRun, { metrics, gaps }: Trace): HTMLElement {
  const { verdict, case: note, isLowerBound } = run;
  const tone = verdict === 'passed' ? 'good' : verdict === 'failed' ? 'bad' : 'quiet';
  return h(
    'div.sides',
    facts({
      Verdict: badge(tone, verdict ?? 'not judged'),
      Scores: note && showScores(note).join(', '),
      Cost: atLeast(asCost, isLowerBound)(metrics.costUsd),
      Steps: asCount(metrics.steps),
      Time: asTime(metrics.durationMs),
      Waterfall: link({ test: test.number, run: placeOfRun(test, run) }, 'Open'),
    }),
    note?.reason && h(`p.${tone}`, note.reason),
    gaps.map(({ reason }) => notice('warn', 'Incomplete', h('p', reason))),
  );
}

function answer(name: string, { error, text, output }: Trace): HTMLElement {
  return error ? labelled(name, error.name, error.message) : labelled(name, 'Answer', text ?? output);
}

function callsView(lines: readonly AlignedCalls[]): Child {
  const first = lines.findIndex(({ difference }) => difference !== null);
  const differing = lines.filter(({ difference }) => difference !== null).length;
  const heading = lines.length === 0 ? 'Neither run called a tool' : `Tool calls: ${count(differing, 'difference')}`;
  const list = h('div.aligned');
  const lineView = ({ left, right, difference }: AlignedCalls, place: number): HTMLElement =>
    h(
      place === first ? 'div.pair.differs.first' : difference ? 'div.pair.differs' : 'div.pair',
      place === first && h('strong', `First difference: ${DIFFERENCES[difference!]}`),
      callView(`left${place + 1}`, left),
      callView(`right${place + 1}`, right),
    );
  return [h('div', h('h4', heading), list), fewThenMore('calls', list, lines, lineView, Math.max(100, first + 20))];
}

function callView(name: string, call: ToolCall | undefined): HTMLElement {
  if (!call) return h('p.quiet', 'no such call');
  const outcome = call.status === 'ok' ? valueLine(call.result, 200) : `${call.status} ${call.error?.message ?? ''}`;
  const line = h('code', h('b', call.name), `(${valueLine(call.args, 300)})`, h('small', `→ ${outcome}`));
  return opensOn(h('details', h('summary', line)), name, () => toolCallDetail(name, call, []));
}
