import { preview } from '../../../redact/preview.ts';
import type { ToolCall, Trace } from '../../../trace/trace.ts';
import { count } from '../../../util/format.ts';
import { showScores } from '../../case-text.ts';
import type { PageRun } from '../page-data.ts';
import { type AlignedCalls, alignCalls } from './align.ts';
import { labelled, toolCallDetail } from './call-detail.ts';
import { type Child, fill, h, set } from './dom.ts';
import { currentRoute, hrefOf } from './route.ts';
import { labelOfRun, type Test, tests } from './tests.ts';
import { loadTrace } from './traces.ts';
import { asCost, asCount, asTime, badge, card, facts, fewThenMore, link, notice, opensOn } from './widgets.ts';

const DIFFERENCES = { call: 'the calls differ', arguments: 'the arguments differ', outcome: 'the outcomes differ' };
/** A picker with thousands of options is of no use, so it offers the runs around the one chosen. */
const MOST_OPTIONS = 500;

/** Two runs of one test, with their tool calls aligned. */
export function sideBySideView(): HTMLElement {
  const { test: number = 1, run = 1, other = 2 } = currentRoute();
  const test = tests[number - 1];
  const [left, right] = [test?.runs[run - 1], test?.runs[other - 1]];
  if (!test || !left || !right) return card('Side by side', h('p.empty', 'The report has no such runs.'));

  const go = (change: object): void =>
    location.assign(hrefOf({ view: 'compare', test: number, run, other, ...change }));
  const body = h('div.sides');
  Promise.all([loadTrace(left.number), loadTrace(right.number)]).then(
    ([a, b]) =>
      fill(
        body,
        h('div.pair', figures(test, run, a), figures(test, other, b)),
        h('div.pair', labelled('Input', a.input), labelled('Input', b.input)),
        callsView(alignCalls(a.toolCalls, b.toolCalls)),
        h('div.pair', answer(a), answer(b)),
      ),
    (error: unknown) => fill(body, notice('bad', 'These runs could not be read', h('p', String(error)))),
  );
  return card(
    test.name,
    h(
      'div.pair',
      picker(test, run, 'Left run', (place) => go({ run: place })),
      picker(test, other, 'Right run', (place) => go({ other: place })),
    ),
    body,
  );
}

function picker(test: Test, chosen: number, label: string, onChoose: (place: number) => void): HTMLElement {
  const first = Math.max(0, chosen - MOST_OPTIONS / 2);
  const options = test.runs
    .slice(first, first + MOST_OPTIONS)
    .map((run, offset) => set(h('option', labelOfRun(test, run)), { value: first + offset + 1 }));
  const select = set(h('select', options), { 'aria-label': label });
  select.value = String(chosen);
  select.addEventListener('change', () => onChoose(Number(select.value)));
  return select;
}

function figures(test: Test, place: number, { metrics, gaps }: Trace): HTMLElement {
  const { verdict, case: note }: PageRun = test.runs[place - 1]!;
  const tone = verdict === 'passed' ? 'good' : verdict === 'failed' ? 'bad' : 'quiet';
  return h(
    'div.sides',
    facts({
      Verdict: badge(tone, verdict ?? 'not judged'),
      Scores: note && showScores(note).join(', '),
      Cost: asCost(metrics.costUsd),
      Steps: asCount(metrics.steps),
      Time: asTime(metrics.durationMs),
      Waterfall: link(hrefOf({ test: test.number, run: place }), 'Open'),
    }),
    note?.reason && h(`p.${tone}`, note.reason),
    gaps.map(({ reason }) => notice('warn', 'Incomplete', h('p', reason))),
  );
}

function answer({ error, text, output }: Trace): HTMLElement {
  return error ? labelled(error.name, error.message) : labelled('Answer', text ?? output);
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
      callView(left),
      callView(right),
    );
  return [h('div', h('h4', heading), list), fewThenMore(list, lines, lineView, Math.max(100, first + 20))];
}

function callView(call: ToolCall | undefined): HTMLElement {
  if (!call) return h('p.quiet', 'no such call');
  const outcome = call.status === 'ok' ? preview(call.result, 200) : `${call.status} ${call.error?.message ?? ''}`;
  const line = h('code', h('b', call.name), `(${preview(call.args, 300)})`, h('small', `→ ${outcome}`));
  return opensOn(h('details', h('summary', line)), () => toolCallDetail(call, []));
}
