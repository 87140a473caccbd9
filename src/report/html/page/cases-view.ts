import { count, whole } from '../../../util/format.ts';
import { scorersOf, showInterval, showMeanScore, showScores, showVerdict } from '../../case-text.ts';
import type { VariantTotal } from '../../cases.ts';
import type { PageCases, PageCell } from '../page-data.ts';
import { type Child, h, set } from './dom.ts';
import type { Test } from './tests.ts';
import { asCost, asCount, asSum, asTime, card, link, notice, table } from './widgets.ts';

/** Each evaluation as cases by variants, with the worst cases first. */
export function casesView(tests: readonly Test[]): HTMLElement {
  return h(
    'div.sides',
    tests.map((test) => test.cases && evaluationView(test, test.cases)),
  );
}

function evaluationView(test: Test, { variants, rows }: PageCases): HTMLElement {
  const scorers = scorersOf(variants);
  const regressions = test.comparison?.regressions ?? [];
  const totals = (variant: VariantTotal): Child[] => [
    h('b', variant.name),
    `${whole(variant.passed)} of ${whole(variant.passed + variant.failed)}`,
    showInterval(variant),
    ...scorers.map((scorer) => showMeanScore(variant, scorer)),
    asSum(variant.costUsd, asCost),
    asSum(variant.tokens, asCount),
    asSum(variant.durationMs, asTime),
  ];
  const cells = ({ id, cells: own }: PageCases['rows'][number]): Child[] => [
    [id, h('small', own.find((cell) => cell?.reason)?.reason)],
    ...own.map((cell) => cell && cellView(test, cell)),
    compareLink(test, own),
  ];
  return card(
    test.name,
    regressions.length > 0 && notice('bad', 'Regressed', h('p', regressions.slice(0, 20).join('\n'))),
    table(
      `variants${test.number}`,
      ['Variant', 'Passed', '95% interval', ...scorers, 'Cost', 'Tokens', 'Time'],
      variants,
      totals,
    ),
    table(
      `cases${test.number}`,
      [`${count(rows.length, 'case')}, the worst first`, ...variants.map(({ name }) => name), ''],
      rows,
      cells,
    ),
  );
}

function cellView(test: Test, cell: PageCell): Child {
  const tone = cell.failed > 0 ? 'bad' : cell.passed === cell.runs ? 'good' : 'warn';
  const opener = link({ test: test.number, run: cell.worst }, h(`span.badge.${tone}`, showVerdict(cell)));
  return [set(opener, { title: cell.reason }), h('small', showScores(cell).join(', '))];
}

/** Puts the variant that did worst on a case beside the one that did best, or else two trials of the one variant. */
function compareLink(test: Test, cells: readonly (PageCell | null)[]): Child {
  const ranked = cells.filter((cell) => cell !== null).sort((a, b) => b.passed / b.runs - a.passed / a.runs);
  const [run, other] = [ranked[0]!.best, ranked.at(-1)!.worst];
  return run !== other && link({ view: 'compare', test: test.number, run, other }, 'Side by side');
}
