import { count } from '../../../util/format.ts';
import type { Profile, TestComparison } from '../../results.ts';
import { idOf } from '../../test-names.ts';
import { type Child, h } from './dom.ts';
import { currentSearch, marked } from './search.ts';
import { tests } from './tests.ts';
import { valueView } from './value.ts';
import { asCost, asCount, badge, card, figure, fold, type Format, link, notice, table } from './widgets.ts';

interface Measure {
  readonly label: string;
  readonly text: (profile: Profile) => string;
  /** The amount whose relative change is shown. */
  readonly amount?: (profile: Profile) => number | null;
}

function mean(label: string, key: 'costUsd' | 'tokens' | 'steps', format: Format): Measure {
  const amount = (profile: Profile): number | null => profile[key]?.mean ?? null;
  return { label, amount, text: (profile) => format(amount(profile)) };
}

const MEASURES: Measure[] = [
  { label: 'Passed', text: ({ passed, failed }) => (passed + failed > 0 ? `${passed}/${passed + failed}` : 'unknown') },
  mean('Mean cost', 'costUsd', asCost),
  mean('Mean tokens', 'tokens', asCount),
  mean('Mean steps', 'steps', (steps) => (steps === null ? asCount(steps) : String(Number(steps.toFixed(1))))),
];

const valueOf = (measure: Measure, profile: Profile | null): Child =>
  profile ? figure(measure.text(profile)) : h('span.quiet', 'none');

function change({ amount }: Measure, { baseline, current }: TestComparison): Child {
  const [before, now] = [baseline && amount?.(baseline), current && amount?.(current)];
  const percent = before && typeof now === 'number' ? Math.round((now / before - 1) * 100) : 0;
  return (
    percent !== 0 && h(`span.${percent > 0 ? 'warn' : 'good'}`, ` ${percent > 0 ? '+' : '−'}${Math.abs(percent)}%`)
  );
}

/** "$0.01 → $0.02 +100%", or the one value where it has not moved. */
function beforeAndNow(measure: Measure, comparison: TestComparison): Child {
  const { baseline, current } = comparison;
  if (baseline && current && measure.text(baseline) === measure.text(current)) return valueOf(measure, current);
  return [h('span.quiet', valueOf(measure, baseline), ' → '), valueOf(measure, current), change(measure, comparison)];
}

/** One test beside its baseline. */
export function comparisonView(comparison: TestComparison): Child {
  const { baseline, current, regressions, notes } = comparison;
  const line = MEASURES.slice(0, 3).map((measure, place) => [
    `${place > 0 ? ' · ' : ''}${measure.label.toLowerCase()} `,
    beforeAndNow(measure, comparison),
  ]);
  const details = (): Child => [
    notes.length > 0 &&
      h(
        'div',
        notes.map((note) => h('p', marked(note))),
      ),
    table('measures', ['', 'Baseline', 'Current'], MEASURES, (measure) => [
      measure.label,
      valueOf(measure, baseline),
      [valueOf(measure, current), change(measure, comparison)],
    ]),
    h(
      'div.columns',
      pathsView('before', 'Tool paths in the baseline', baseline),
      pathsView('now', 'Tool paths now', current),
    ),
  ];
  return [
    fold(
      'Baseline',
      baseline ? line : 'none: this test is new',
      details,
      notes.some((note) => currentSearch()?.isIn(note)),
    ),
    regressions.length > 0 && notice('bad', 'Regressed', h('p', marked(regressions.join('\n')))),
  ];
}

function pathsView(name: string, label: string, profile: Profile | null): Child {
  const lines = profile?.paths.map((path) => path.map((step) => [step].flat().join(' + ')).join(' → ') || '(no tools)');
  return lines && h('div', h('h4', label), valueView(`paths.${name}`, lines.join('\n')));
}

/** Every test beside its baseline, with what changed at the top. */
export function baselineView(comparisons: readonly TestComparison[]): HTMLElement {
  const numbers = new Map(tests.map((test) => [idOf(test), test.number]));
  const weight = ({ regressions, notes, baseline, current }: TestComparison): number =>
    regressions.length > 0 ? 2 : Number(notes.length > 0 || !baseline || !current);
  const regressed = comparisons.filter((comparison) => weight(comparison) === 2).length;

  const cells = (comparison: TestComparison): Child[] => {
    const { name, file, baseline, current, regressions, notes } = comparison;
    const test = numbers.get(idOf(comparison));
    const about = [
      test ? link({ test }, name) : name,
      h('span.quiet', ` ${file} `),
      !baseline && badge('quiet', 'new'),
      !current && badge('warn', comparison.isGone ? 'gone' : 'no runs now'),
      regressions.map((regression) => h('p.bad', regression)),
      notes.map((note) => h('p.quiet', note)),
    ];
    return [about, ...MEASURES.map((measure) => beforeAndNow(measure, comparison))];
  };
  return card(
    `${regressed > 0 ? count(regressed, 'test') : 'No test'} regressed`,
    table(
      'baseline',
      ['Baseline → current', ...MEASURES.map(({ label }) => label)],
      comparisons.toSorted((a, b) => weight(b) - weight(a)),
      cells,
    ),
  );
}
