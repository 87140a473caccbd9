// The runs of a test's evaluations, as cases by variants.
import { boundedMeanInterval, type Interval } from '../check/statistics/distributions.ts';
import { meanOfKnown } from '../util/mean.ts';
import { addTo } from '../util/values.ts';
import { figuresOf } from './figures.ts';
import type { CaseProfile, Figures, RunResult } from './results.ts';
import { byText } from './test-names.ts';

/** The trials of one case on one variant. */
export interface Cell extends CaseProfile {
  readonly trials: readonly RunResult[];
}

export interface CaseTable {
  readonly variants: readonly VariantTotal[];
  /** The worst first. A row has a cell for each variant that ran its case. */
  readonly rows: readonly { readonly id: string; readonly cells: readonly (Cell | null)[] }[];
}

export interface VariantTotal extends Figures {
  readonly name: string;
  /** For its pass rate, with the case as the unit. */
  readonly interval: Interval | null;
  readonly scores: readonly { readonly name: string; readonly mean: number | null; readonly unknown: number }[];
}

export const keyOf = ({ id, variant }: { id: string; variant: string }): string => JSON.stringify([variant, id]);

/** Sorted, since runs end in any order. */
export function cellsOf(runs: readonly RunResult[]): Cell[] {
  const groups = new Map<string, RunResult[]>();
  for (const run of runs) if (run.case) addTo(groups, keyOf(run.case), run);
  return [...groups]
    .sort(([a], [b]) => byText(a, b))
    .map(([, trials]) => {
      const { id, variant } = trials[0]!.case!;
      const { passed, failed } = figuresOf(trials);
      const scores = scoresOf(trials).map(({ name, mean, unknown }) => [name, unknown > 0 ? null : mean] as const);
      return { id, variant, runs: trials.length, passed, failed, scores: Object.fromEntries(scores), trials };
    });
}

export function caseProfileOf({ id, variant, runs, passed, failed, scores }: Cell): CaseProfile {
  return { id, variant, runs, passed, failed, scores };
}

function scoresOf(runs: readonly RunResult[]): VariantTotal['scores'] {
  return Object.keys(runs[0]!.case!.scores).map((name) => {
    const values = runs.map((run) => run.case!.scores[name]);
    return { name, mean: meanOfKnown(values), unknown: values.filter((value) => value === null).length };
  });
}

/** `null` where no run is of an evaluation. */
export function caseTableOf(runs: readonly RunResult[]): CaseTable | null {
  const cells = cellsOf(runs);
  if (cells.length === 0) return null;
  const [byVariant, byCase] = [new Map<string, Cell[]>(), new Map<string, Cell[]>()];
  for (const cell of cells) {
    addTo(byVariant, cell.variant, cell);
    addTo(byCase, cell.id, cell);
  }
  const columnOf = ([first]: Cell[]): number => first!.trials[0]!.case!.column;
  const variants = [...byVariant.values()].sort((a, b) => columnOf(a) - columnOf(b)).map(totalOf);
  const rows = Array.from(byCase, ([id, own]) => ({
    id,
    cells: variants.map(({ name }) => own.find(({ variant }) => variant === name) ?? null),
    passRate: meanOfKnown(own.map(({ passed, runs: all }) => passed / all))!,
    score: meanOfKnown(own.flatMap(({ scores }) => Object.values(scores).map((score) => score ?? 0))) ?? 1,
  }));
  rows.sort((a, b) => a.passRate - b.passRate || a.score - b.score || byText(a.id, b.id));
  return { variants, rows: rows.map(({ id, cells: own }) => ({ id, cells: own })) };
}

function totalOf(cells: readonly Cell[]): VariantTotal {
  const runs = cells.flatMap(({ trials }) => trials);
  const rates = cells.flatMap(({ passed, failed }) => (passed + failed > 0 ? passed / (passed + failed) : []));
  return { name: cells[0]!.variant, ...figuresOf(runs), interval: boundedMeanInterval(rates), scores: scoresOf(runs) };
}

/** The first trial that did not pass, or else the first. */
export const worstOf = ({ trials }: Cell): RunResult =>
  trials.find(({ verdict }) => verdict !== 'passed') ?? trials[0]!;
