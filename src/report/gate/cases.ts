import { firstFew } from '../../check/verdict.ts';
import { count } from '../../util/format.ts';
import { addTo } from '../../util/values.ts';
import { type Cell, cellsOf, keyOf, worstOf } from '../cases.ts';
import type { CaseProfile, TestResult } from '../results.ts';
import { countedRuns, isExact } from './profile.ts';
import { type ScoreChange, type ScoreTest, testScore } from './scores.ts';
import type { RateChange } from './significance.ts';

/** What became of a test's cases since the baseline. */
interface CaseChanges {
  regressions: string[];
  notes: string[];
  /** The pass rate of each live case, for a test of significance. */
  rates: (RateChange & { message: string })[];
  scores: ScoreTest[];
  gone: string[];
}

/** Puts each case beside its line of the baseline. `tolerance` is by how much a score may fall. */
export function compareCases(
  baseline: readonly CaseProfile[] | undefined,
  test: TestResult,
  tolerance: number,
): CaseChanges {
  const cells = cellsOf(countedRuns(test.runs));
  const changes: CaseChanges = { regressions: [], notes: [], rates: [], scores: [], gone: [] };
  if (!baseline) {
    if (cells.length > 0)
      changes.notes.push('The baseline has none of its cases. Update it, so that each is compared.');
    return changes;
  }
  const hasVariants = new Set([...cells, ...baseline].map(({ variant }) => variant)).size > 1;
  const nameOf = ({ id, variant }: CaseProfile): string => JSON.stringify(id) + (hasVariants ? ` (${variant})` : '');
  const lines = new Map(baseline.map((line) => [keyOf(line), line]));
  const [added, mended, wavering]: [Cell[], Cell[], Cell[]] = [[], [], []];
  const fallenScores = [];
  const sampledScores = new Map<string, (ScoreChange | 'lost')[]>();

  for (const cell of cells) {
    const before = lines.get(keyOf(cell));
    lines.delete(keyOf(cell));
    if (!before) {
      added.push(cell);
      continue;
    }
    const subject = `Case ${nameOf(cell)}`;
    const gain = cell.passed * before.runs - before.passed * cell.runs;
    if (gain > 0) mended.push(cell);
    const hasExactScores = cell.trials.every((run) => isExact(run) && !run.case!.hasLiveJudge);
    for (const [name, was] of hasExactScores ? [] : Object.entries(before.scores)) {
      if (was === null) continue;
      const now = scoreOf(cell, name);
      const label = `The mean ${name} score${hasVariants ? ` of ${cell.variant}` : ''}`;
      // The trials that have a score show that the scorer still works.
      const isLost = cell.trials.every((run) => scoreOf(run.case!, name) === null);
      if (now !== null) addTo(sampledScores, label, { was, now, trials: [before.runs, cell.runs] });
      else if (isLost) addTo(sampledScores, label, 'lost');
    }
    if (cell.trials.every(isExact)) {
      if (gain < 0)
        changes.regressions.push(
          `${subject} ${describeBreak(before, cell)}. ${worstOf(cell).case!.reason ?? ''}`.trim(),
        );
      else if (hasExactScores) {
        fallenScores.push(...scoreDrops(before, cell, tolerance).map((drop) => `${subject}: ${drop}.`));
      }
    } else {
      const tally = ({ passed, failed }: CaseProfile): RateChange['before'] => ({ passed, runs: passed + failed });
      changes.rates.push({
        before: tally(before),
        after: tally(cell),
        message: `${subject} ${describeBreak(before, cell)}`,
      });
      if (gain < 0) wavering.push(cell);
    }
  }
  changes.regressions.push(...fallenScores);
  for (const [label, all] of sampledScores) {
    const known = all.filter((change) => change !== 'lost');
    // An outage can cost a live case its score, so it takes all of them.
    if (known.length === 0) changes.regressions.push(`${label} can no longer be measured.`);
    else changes.scores.push(testScore(label, known, tolerance));
  }

  // A failed test may have been cut short, and a sequential test stops before it has drawn every case.
  const drawn = new Set(cells.filter(({ trials }) => trials[0]!.case!.isDrawn).map(({ variant }) => variant));
  const gone = test.status === 'passed' ? [...lines.values()].filter(({ variant }) => !drawn.has(variant)) : [];
  changes.gone = gone.map(nameOf);
  const listings: [CaseProfile[], string][] = [
    [wavering, 'passed less often in live runs'],
    [mended, 'passed more often'],
    [added.filter(({ variant }) => !drawn.has(variant)), 'that the baseline lacks'],
    [gone, 'that only the baseline has'],
  ];
  for (const [cases, words] of listings) {
    if (cases.length > 0)
      changes.notes.push(`${count(cases.length, 'case')} ${words}: ${firstFew(cases, nameOf).join(', ')}.`);
  }
  return changes;
}

function describeBreak(before: CaseProfile, now: CaseProfile): string {
  if (before.runs === 1 && now.runs === 1)
    return now.failed > 0 ? 'passed, and now fails' : 'passed, and is now undecided';
  return `fell from ${before.passed} of ${before.runs} to ${now.passed} of ${now.runs}`;
}

const scoreOf = ({ scores }: Pick<CaseProfile, 'scores'>, name: string): number | null =>
  Object.hasOwn(scores, name) ? scores[name]! : null;

function scoreDrops(before: CaseProfile, now: CaseProfile, tolerance: number): string[] {
  return Object.entries(before.scores).flatMap(([name, was]) => {
    const score = scoreOf(now, name);
    if (was === null) return [];
    if (score === null) return `its ${name} score was ${shown(was)}, and can no longer be measured`;
    return Number((was - score).toFixed(9)) > tolerance
      ? `its ${name} score fell from ${shown(was)} to ${shown(score)}`
      : [];
  });
}

const shown = (score: number): number => Number(score.toFixed(4));
