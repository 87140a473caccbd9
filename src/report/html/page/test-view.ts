import { count, whole } from '../../../util/format.ts';
import { showScores } from '../../case-text.ts';
import type { RunTotals } from '../../results.ts';
import type { PageRun } from '../page-data.ts';
import { comparisonView } from './baseline.ts';
import { type Child, fill, h, set } from './dom.ts';
import type { Match } from './filters.ts';
import type { Query } from './query.ts';
import { hrefOf } from './route.ts';
import { runView } from './run-view.ts';
import { labelOfRun, needsALook, type Test, TONES } from './tests.ts';
import { loadTrace } from './traces.ts';
import { longText } from './value.ts';
import { asCost, badge, fewThenMore, fold, link, notice } from './widgets.ts';

const FIRST_RUNS = 60;

/** A test and one of its runs: the one asked for, or else the first that needs a look. */
export function testView({ test, runs }: Match, asked: PageRun | undefined, query: Query): Child {
  const { name, file, status, failure, comparison, search, judge } = test;
  const body = h('div.run');
  const first = asked ?? runs.find(needsALook) ?? runs[0];
  let wanted: PageRun;
  const show = async (run: PageRun): Promise<void> => {
    wanted = run;
    const view = await loadTrace(run.number)
      .then((trace) => (wanted === run ? runView(trace, query) : null))
      .catch((error: unknown) => notice('bad', 'This run could not be read', h('p', String(error))));
    if (wanted === run) fill(body, test.runs.length > 1 && aboutRun(test, run), view);
  };
  if (first) void show(first);

  return [
    h('div.title', h('h2', name), badge(TONES[status], status), h('span.quiet', file)),
    failure !== null && failureView(failure, runs),
    comparison && comparisonView(comparison),
    search && totalsView(search, 'property run'),
    judge && totalsView(judge, 'judge or simulated-user run'),
    first && test.runs.length > 1 && runPicker(test, runs, first, show),
    first ? body : !search && h('p.empty', 'This test made no runs.'),
  ];
}

/** A run's case, and a link that puts it beside another run: one of the same case that ended otherwise, if there is one. */
function aboutRun(test: Test, run: PageRun): HTMLElement {
  const alike = test.runs.filter((one) => one !== run && one.case?.id === run.case?.id);
  const other =
    alike.find(({ verdict }) => verdict !== run.verdict) ?? alike[0] ?? test.runs.find((one) => one !== run)!;
  const href = hrefOf({
    view: 'compare',
    test: test.number,
    run: test.runs.indexOf(other) + 1,
    other: test.runs.indexOf(run) + 1,
  });
  const note = run.case;
  return h(
    'div.title',
    note && [h('b', note.id), h('span.quiet', [note.variant, ...showScores(note)].join(', '))],
    link(href, 'Side by side with another run'),
    note?.reason && h('p.bad', note.reason),
  );
}

/** A broken rule is explained with its run, so then the message stays folded. */
function failureView(failure: string, runs: readonly PageRun[]): HTMLElement {
  const open = runs.some((run) => run.violations > 0) ? undefined : '';
  return set(
    fold('Failure', failure.split('\n', 1)[0], () => longText(h('pre'), failure)),
    { open },
  );
}

function totalsView({ runs, costUsd }: RunTotals, noun: string): HTMLElement {
  const partly = costUsd.total !== null && costUsd.unmeasured > 0 ? 'at least ' : '';
  return h('p.quiet', `${count(runs, noun)}, counted but not kept. Cost: ${partly}${asCost(costUsd.total)}.`);
}

function runPicker(test: Test, runs: readonly PageRun[], first: PageRun, show: (run: PageRun) => Promise<void>): Child {
  const choice = (run: PageRun): HTMLElement => {
    const place = run.number - test.runs[0]!.number + 1;
    const label = labelOfRun(test, run);
    const input = set(h('input'), { type: 'radio', name: 'run', 'aria-label': label });
    input.checked = run === first;
    input.addEventListener('change', () => {
      history.replaceState(null, '', hrefOf({ test: test.number, run: place }));
      void show(run);
    });
    const tone = needsALook(run) ? 'bad' : run.verdict === 'passed' ? 'good' : 'quiet';
    return set(
      h(`label.${tone}`, input, tone === 'bad' && '✕ ', whole(place), test.isRetried && ` · try ${run.attempt}`),
      {
        title: label,
      },
    );
  };
  // Where only some are on show, those that matter come first.
  const rank = (run: PageRun): number => (run === first ? 2 : Number(needsALook(run)));
  const ordered = runs.length > FIRST_RUNS ? runs.toSorted((a, b) => rank(b) - rank(a)) : runs;
  const group = set(h('div.runs'), { role: 'radiogroup', 'aria-label': 'Runs' });
  const all = count(test.runs.length, 'run');
  const heading = runs.length < test.runs.length ? `${whole(runs.length)} of ${all} match` : all;
  return [h('div', h('h4', heading), group), fewThenMore(group, ordered, choice, FIRST_RUNS)];
}
