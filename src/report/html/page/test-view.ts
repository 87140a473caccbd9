import { count, whole } from '../../../util/format.ts';
import { showScores } from '../../case-text.ts';
import type { RunTotals } from '../../results.ts';
import type { PageRun } from '../page-data.ts';
import { comparisonView } from './baseline.ts';
import { type Child, h, part, set } from './dom.ts';
import { currentRoute, type Destination, listed } from './route.ts';
import { currentSearch, marked } from './search.ts';
import type { Selection } from './stepper.ts';
import { labelOfRun, needsALook, placeOfRun, type Test, TONES } from './tests.ts';
import { valueView } from './value.ts';
import { asCost, asSum, badge, fewThenMore, fold, link } from './widgets.ts';

type ChooseRun = (to: Destination, series: string | undefined) => void;

const FIRST_RUNS = 60;

/** What stands above a run: its test, and a choice among `runs`. */
export function testView({ test, run }: Selection, runs: readonly PageRun[], onChoose: ChooseRun): Child {
  const { name, opening, file, status, failure, comparison, search, judge } = test;
  const title = h(
    'div.title',
    h('h2', marked(opening ?? name)),
    badge(TONES[status], status),
    h('span.quiet', opening !== undefined && [marked(name), ' · '], marked(file)),
  );
  return [
    part('test', title, failure !== null && failureView(failure, runs), comparison && comparisonView(comparison)),
    search && totalsView(search, 'property run'),
    judge && totalsView(judge, 'judge or simulated-user run'),
    run && test.runs.length > 1 && runPicker(test, runs, run, onChoose),
    run ? aboutRun(test, run) : !search && h('p.empty', 'This test made no runs.'),
  ];
}

/** A run's case, and a link that puts it beside another run: one of the same case that ended otherwise, if there is one. */
function aboutRun(test: Test, run: PageRun): Child {
  const alike = test.runs.filter((one) => one !== run && one.case?.id === run.case?.id);
  const other =
    alike.find(({ verdict }) => verdict !== run.verdict) ?? alike[0] ?? test.runs.find((one) => one !== run);
  const note = run.case;
  const line = h(
    'div.title',
    note && [h('b', marked(note.id)), h('span.quiet', marked([note.variant, ...showScores(note)].join(', ')))],
    other &&
      link(
        { view: 'compare', test: test.number, run: placeOfRun(test, other), other: placeOfRun(test, run) },
        'Side by side with another run',
      ),
    note?.reason && h('p.bad', marked(note.reason)),
  );
  return line.hasChildNodes() && part('case', line);
}

/** A broken rule is explained with its run, so then the message stays folded. */
function failureView(failure: string, runs: readonly PageRun[]): HTMLElement {
  const startsOpen = currentSearch()?.isIn(failure) || runs.every((run) => run.brokenRules.length === 0);
  return fold('Failure', marked(failure.split('\n', 1)[0]!), () => valueView('failure', failure), startsOpen);
}

function totalsView({ runs, costUsd }: RunTotals, noun: string): HTMLElement {
  return h('p.quiet', `${count(runs, noun)}, counted but not kept. Cost: ${asSum(costUsd, asCost)}.`);
}

function runPicker(test: Test, runs: readonly PageRun[], chosen: PageRun, onChoose: ChooseRun): Child {
  const choice = (run: PageRun): HTMLElement => {
    const place = placeOfRun(test, run);
    const label = labelOfRun(test, run);
    const input = set(h('input'), { type: 'radio', name: 'run', id: `run-${place}`, 'aria-label': label });
    input.checked = run === chosen;
    input.addEventListener('change', () => {
      const series = input.matches(':focus-visible') ? 'runs' : undefined;
      const more = listed('more').filter((name) => name === 'runs' || name === 'failure');
      onChoose({ ...currentRoute(), run: place, match: undefined, open: undefined, more: more.join(' ') }, series);
    });
    const tone = needsALook(run) ? 'bad' : run.verdict === 'passed' ? 'good' : 'quiet';
    const text = [tone === 'bad' && '✕ ', whole(place), test.isRetried && ` · try ${run.attempt}`];
    return set(h(`label.${tone}`, input, text), { title: label });
  };
  // Where only some are on show, those that matter come first, and the chosen one and the next are always among them.
  const ordered =
    runs.length > FIRST_RUNS ? runs.toSorted((a, b) => Number(needsALook(b)) - Number(needsALook(a))) : runs;
  const place = ordered.indexOf(chosen);
  const group = set(h('div.runs'), { role: 'radiogroup', 'aria-label': 'Runs' });
  const isShown = (_: PageRun, at: number): boolean => Math.abs(at - place) <= 1;
  const all = count(test.runs.length, 'run');
  const heading = runs.length < test.runs.length ? `${whole(runs.length)} of ${all} match` : all;
  return [h('div', h('h4', heading), group), fewThenMore('runs', group, ordered, choice, FIRST_RUNS, isShown)];
}
