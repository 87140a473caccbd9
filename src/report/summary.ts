import { firstFew } from '../check/verdict.ts';
import { sumOfKnown } from '../collector/metrics.ts';
import { count, dollars, duration, whole } from '../util/format.ts';
import { scorersOf, showInterval, showMeanScore, showScores, showVerdict } from './case-text.ts';
import { caseTableOf, type Cell } from './cases.ts';
import { addSums, figuresOf, toolTotals } from './figures.ts';
import { TOO_FEW } from './gate/compare.ts';
import type { Judged } from './gate/gate.ts';
import { countedRuns } from './gate/profile.ts';
import type { Comparison, Figures, RunResult, Sum, RunTotals, TestResult } from './results.ts';
import { isIdle, ruleTotals } from './rule-totals.ts';
import { byText, labelOf } from './test-names.ts';

/** The suite's figures in words, for the terminal and for Markdown to lay out. */
export function summaryRows({ results, comparison }: Judged): [label: string, text: string][] {
  const { tests } = results;
  const runs = tests.flatMap((test) => test.runs);
  const searches = tests.flatMap((test) => test.search ?? []);
  const judges = tests.flatMap((test) => test.judge ?? []);
  const figures = figuresOf(runs);
  const rules = ruleTotals(tests);
  const broken = rules.filter(({ violations }) => violations > 0);
  const tested = tests.filter((test) => test.runs.length > 0).length;
  const rows: [string, string | false][] = [
    ['Runs', `${whole(runs.length)} in ${count(tested, 'test')}${sources(runs)}`],
    ['Passed', figures.passed + figures.failed > 0 && passRate(figures)],
    ['Cost', runs.length > 0 && showSum(figures.costUsd, dollars) + liveCost(runs)],
    ['Tokens', runs.length > 0 && showSum(figures.tokens, whole)],
    ['Time', runs.length > 0 && showSum(figures.durationMs, duration)],
    ['Searches', searches.length > 0 && showTotals(searches)],
    ['Judges, simulated users', judges.length > 0 && showTotals(judges)],
    ['Tool errors', toolErrors(runs)],
    ['Rules broken', firstFew(broken, ({ rule, violations }) => `${rule} (${count(violations, 'call')})`).join('; ')],
    ['Rules never exercised', firstFew(rules.filter(isIdle), ({ rule }) => rule).join('; ')],
    ['Baseline', comparison !== undefined && describeComparison(comparison)],
  ];
  return rows.filter((row): row is [string, string] => Boolean(row[1]));
}

export function passRate({ passed, failed, runs }: Figures): string {
  const judged = passed + failed;
  if (judged === 0) return 'not judged';
  // Rounded down, so that a failure never shows as 100%.
  const rate = `${whole(passed)} of ${whole(judged)} (${Math.floor((100 * passed) / judged)}%)`;
  return judged < runs ? `${rate}, ${whole(runs - judged)} not judged` : rate;
}

export function showSum({ total, unmeasured, isLowerBound }: Sum, show: (value: number) => string): string {
  if (total === null) return 'not measured';
  if (unmeasured > 0) return `≥ ${show(total)}, ${count(unmeasured, 'run')} not measured`;
  return isLowerBound ? `≥ ${show(total)}` : show(total);
}

/** The tests in which a run failed, the lowest pass rate first. */
export function unsteadyTests(tests: readonly TestResult[]): string[] {
  return tests
    .filter((test) => test.runs.some((run) => run.verdict === 'failed'))
    .map((test) => ({ test, figures: figuresOf(test.runs) }))
    .sort((a, b) => a.figures.passed / a.figures.runs - b.figures.passed / b.figures.runs)
    .map(({ test, figures }) => `${passRate(figures)}  ${labelOf(test)}`);
}

/** A test's evaluations as two tables, each with its headings first: the variants, and the cases with the worst first. */
export interface EvaluationTables {
  title: string;
  variants: string[][];
  cases: string[][];
}

export function evaluationTables(tests: readonly TestResult[]): EvaluationTables[] {
  const showCell = (cell: Cell | null): string => (cell ? [showVerdict(cell), ...showScores(cell)].join(', ') : '');
  return tests.flatMap((test) => {
    const table = caseTableOf(countedRuns(test.runs));
    if (!table) return [];
    const scorers = scorersOf(table.variants);
    const variants = table.variants.map((variant) => [
      variant.name,
      passRate(variant),
      showInterval(variant),
      ...scorers.map((scorer) => showMeanScore(variant, scorer)),
      showSum(variant.costUsd, dollars),
      showSum(variant.tokens, whole),
      showSum(variant.durationMs, duration),
    ]);
    return {
      title: labelOf(test),
      variants: [['Variant', 'Passed', '95% interval', ...scorers, 'Cost', 'Tokens', 'Time'], ...variants],
      cases: [
        ['Case', ...table.variants.map(({ name }) => name)],
        ...table.rows.map(({ id, cells }) => [id, ...cells.map(showCell)]),
      ],
    };
  });
}

/** Each test that failed, followed by the first line of its message. */
export function failures(tests: readonly TestResult[]): string[][] {
  return tests.flatMap((test) =>
    test.status === 'failed' ? [[labelOf(test), ...(test.failure?.split('\n', 1) ?? [])]] : [],
  );
}

/** Each test that has regressions, or notes, followed by them. */
export function findings(comparison: Comparison | undefined, kind: 'regressions' | 'notes'): string[][] {
  return (comparison?.tests ?? []).flatMap((test) => {
    const lines = test[kind].filter((line) => line !== TOO_FEW);
    return lines.length > 0 ? [[labelOf(test), ...lines]] : [];
  });
}

function sources(runs: readonly RunResult[]): string {
  const parts = (['live', 'replayed', 'scripted', 'imported'] as const).flatMap((source) => {
    const amount = runs.filter(({ trace }) => trace.source === source).length;
    return amount > 0 ? `${whole(amount)} ${source}` : [];
  });
  return parts.length > 0 ? ` (${parts.join(', ')})` : '';
}

function liveCost(runs: readonly RunResult[]): string {
  const live = runs.filter(({ trace }) => trace.source === 'live');
  const spent = sumOfKnown(live.map(({ trace }) => trace.metrics.costUsd));
  return spent === null || live.length === runs.length ? '' : ` (${dollars(spent)} live)`;
}

function showTotals(totals: readonly RunTotals[]): string {
  const runs = totals.reduce((sum, one) => sum + one.runs, 0);
  return `${count(runs, 'run')}, cost ${showSum(addSums(totals.map((one) => one.costUsd)), dollars)}`;
}

function toolErrors(runs: readonly RunResult[]): string {
  const worst = toolTotals(runs).filter((tool) => tool.errors > 0);
  worst.sort((a, b) => b.errors - a.errors || byText(a.name, b.name));
  return firstFew(worst, ({ name, errors, calls }) => `${name} ${whole(errors)} of ${whole(calls)}`).join(', ');
}

function describeComparison({ tests }: Comparison): string {
  const amounts: [number, string][] = [
    [tests.filter((test) => !test.baseline).length, 'new'],
    [tests.filter((test) => test.isGone).length, 'gone'],
    [tests.filter((test) => !test.current && !test.isGone).length, 'without runs this time'],
    [tests.filter((test) => test.notes.includes(TOO_FEW)).length, 'with too few live trials to test'],
  ];
  return [
    `${count(tests.filter((test) => test.baseline && test.current).length, 'test')} compared`,
    `${whole(tests.filter((test) => test.regressions.length > 0).length)} regressed`,
    ...amounts.flatMap(([amount, words]) => (amount > 0 ? `${whole(amount)} ${words}` : [])),
  ].join(', ');
}
