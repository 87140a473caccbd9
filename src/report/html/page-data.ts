import { isBroken, isFailure, type RuleOutcome, type ToolCall } from '../../trace/trace.ts';
import { clip } from '../../util/format.ts';
import { caseProfileOf, caseTableOf, type Cell, type VariantTotal, worstOf } from '../cases.ts';
import { figuresOf, toolTotals } from '../figures.ts';
import { countedRuns } from '../gate/profile.ts';
import type {
  CaseProfile,
  Comparison,
  Figures,
  Results,
  RunResult,
  Sum,
  TestComparison,
  TestResult,
} from '../results.ts';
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
  readonly costUsd: Sum;
  /** The first thing that the user said, for imported runs, whose test has only an id for a name. */
  readonly opening: string | undefined;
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
  /** Whether its tokens and cost may be too low. */
  readonly isLowerBound: boolean;
  /** The tools that it called, and those of them that failed, by their places in `PageData.tools`. */
  readonly tools: readonly number[];
  readonly failedTools: readonly number[];
  /** The rules that applied to it, those that it broke and those left undecided, by their places in `PageData.rules`. */
  readonly rules: readonly number[];
  readonly brokenRules: readonly number[];
  readonly undecidedRules: readonly number[];
}

const OPENING_WIDTH = 120;

export function pageDataOf(results: Results, comparison?: Comparison | null): Omit<PageData, 'blockStarts'> {
  const runs = results.tests.flatMap((test) => test.runs);
  const tools = toolTotals(runs).sort((a, b) => byText(a.name, b.name));
  const rules = ruleTotals(results.tests);
  const toolPlaces = new Map(tools.map(({ name }, place) => [name, place]));
  const rulePlaces = new Map(rules.map(({ rule }, place) => [rule, place]));
  const toolsOf = (calls: readonly ToolCall[]): number[] => [
    ...new Set(calls.map(({ name }) => toolPlaces.get(name)!)),
  ];
  const rulesOf = (outcomes: readonly RuleOutcome[]): number[] => outcomes.map(({ rule }) => rulePlaces.get(rule)!);
  const isUndecided = ({ undecided }: RuleOutcome): boolean => undecided !== undefined;
  let number = 0;
  const runOf = (result: RunResult): PageRun => {
    const { trace, ...run } = result;
    const { costUsd, tokens } = figuresOf([result]);
    return {
      ...run,
      number: number++,
      costUsd: trace.metrics.costUsd,
      durationMs: trace.metrics.durationMs,
      isLowerBound: Boolean(costUsd.isLowerBound ?? tokens.isLowerBound),
      tools: toolsOf(trace.toolCalls),
      failedTools: toolsOf(trace.toolCalls.filter(isFailure)),
      rules: rulesOf(
        trace.rules.filter((outcome) => outcome.triggered > 0 || isBroken(outcome) || isUndecided(outcome)),
      ),
      brokenRules: rulesOf(trace.rules.filter(isBroken)),
      undecidedRules: rulesOf(trace.rules.filter(isUndecided)),
    };
  };
  const testOf = (test: TestResult): PageTest => ({
    ...test,
    runs: test.runs.map(runOf),
    costUsd: figuresOf(test.runs).costUsd,
    opening: openingOf(test.runs[0]),
    cases: pageCasesOf(test.runs),
  });
  return {
    problems: results.problems,
    figures: figuresOf(runs),
    tests: results.tests.map(testOf),
    tools,
    rules,
    comparisons: comparison?.tests ?? null,
  };
}

function openingOf(run: RunResult | undefined): string | undefined {
  if (run?.trace.source !== 'imported' || run.judgedBy !== 'run' || run.case) return undefined;
  const { messages, input } = run.trace;
  const said = messages.filter(({ role, text }) => role !== 'system' && text.trim());
  // A log of a model's output alone has no message from the user.
  const text = (said.find(({ role }) => role === 'user') ?? said[0])?.text ?? input;
  return (typeof text === 'string' && clip(text.trim().replace(/\s+/g, ' '), OPENING_WIDTH)) || undefined;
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
