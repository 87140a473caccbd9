import { caseProfileOf, caseTableOf, type Cell, type VariantTotal, worstOf } from '../cases.ts';
import { figuresOf, toolTotals } from '../figures.ts';
import { countedRuns } from '../gate/profile.ts';
import type { CaseProfile, Comparison, Figures, Results, RunResult, TestComparison, TestResult } from '../results.ts';
import { type RuleTotal, ruleTotals } from '../rule-totals.ts';
import { byText } from '../test-names.ts';

/** What the page reads when it opens. The traces are kept apart, in blocks that it unpacks on demand. */
export interface PageData {
  readonly problems: readonly string[];
  readonly figures: Figures;
  readonly tests: readonly PageTest[];
  readonly tools: Readonly<ReturnType<typeof toolTotals>>;
  readonly rules: readonly RuleTotal[];
  /** `null` without a baseline. */
  readonly comparisons: readonly TestComparison[] | null;
  /** The number of the first run in each block. */
  readonly blockStarts: readonly number[];
}

export interface PageTest extends Omit<TestResult, 'runs'> {
  readonly runs: readonly PageRun[];
  /** Where it holds an evaluation. */
  readonly cases: PageCases | undefined;
}

export interface PageCases {
  readonly variants: readonly VariantTotal[];
  readonly rows: readonly { readonly id: string; readonly cells: readonly (PageCell | null)[] }[];
}

export interface PageCell extends CaseProfile {
  /** The places among the test's runs, from 1, of a trial that did best and of one that did worst. */
  readonly best: number;
  readonly worst: number;
  readonly reason: string | undefined;
}

export interface PageRun extends Omit<RunResult, 'trace'> {
  /** Its place among all the runs of the report. */
  readonly number: number;
  readonly costUsd: number | null;
  readonly durationMs: number | null;
  /** The tools that it called, by their places in `PageData.tools`. */
  readonly tools: readonly number[];
  readonly violations: number;
}

export function pageDataOf(results: Results, comparison?: Comparison | null): Omit<PageData, 'blockStarts'> {
  const runs = results.tests.flatMap((test) => test.runs);
  const tools = toolTotals(runs).sort((a, b) => byText(a.name, b.name));
  const places = new Map(tools.map(({ name }, place) => [name, place]));
  let number = 0;
  const runOf = ({ trace, ...run }: RunResult): PageRun => ({
    ...run,
    number: number++,
    costUsd: trace.metrics.costUsd,
    durationMs: trace.metrics.durationMs,
    tools: [...new Set(trace.toolCalls.map(({ name }) => places.get(name)!))],
    violations: trace.rules.reduce((sum, { violations }) => sum + violations.length, 0),
  });
  return {
    problems: results.problems,
    figures: figuresOf(runs),
    tests: results.tests.map((test) => ({ ...test, runs: test.runs.map(runOf), cases: pageCasesOf(test.runs) })),
    tools,
    rules: ruleTotals(results.tests),
    comparisons: comparison?.tests ?? null,
  };
}

function pageCasesOf(runs: readonly RunResult[]): PageCases | undefined {
  const table = caseTableOf(countedRuns(runs));
  if (!table) return undefined;
  const places = new Map(runs.map((run, place) => [run, place + 1]));
  const pageCell = (cell: Cell): PageCell => {
    const { trials } = cell;
    const worst = worstOf(cell);
    const best = trials.findLast(({ verdict }) => verdict === 'passed') ?? trials.at(-1)!;
    return { ...caseProfileOf(cell), best: places.get(best)!, worst: places.get(worst)!, reason: worst.case!.reason };
  };
  const rows = table.rows.map(({ id, cells }) => ({ id, cells: cells.map((cell) => cell && pageCell(cell)) }));
  return { variants: table.variants, rows };
}
