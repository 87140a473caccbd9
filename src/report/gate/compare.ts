import { describeNovelty, findNovelties, type ToolPath } from '../../check/novelty.ts';
import { firstFew } from '../../check/verdict.ts';
import { MISSING_RECORDING } from '../../errors/errors.ts';
import { clip, count, dollars } from '../../util/format.ts';
import type { Comparison, GateOptions, Profile, TestComparison, TestResult } from '../results.ts';
import { compareCases } from './cases.ts';
import type { Match } from './match.ts';
import { countedRuns, type Measure, MEASURES, rankOfP90, valuesOf, without } from './profile.ts';
import type { ScoreTest } from './scores.ts';
import { isTestable, type RateChange, significantOf, testDrops } from './significance.ts';

const TOLERANCES = { costUsd: 0.05, tokens: 0.05, steps: 0 };
const LABELS = { costUsd: 'Cost', tokens: 'Tokens', steps: 'Steps' };
/** Pass rates and scores get most of `alpha`, since a run says much less about them than about its cost. */
const PASS_RATE_SHARE = 0.8;
/** Keeps a rise of exactly the tolerance within it, whatever the rounding. */
const ROUNDING = 1 + 1e-9;

type Row = TestComparison & { regressions: string[]; notes: string[]; goneCases?: string[] };
type Pair = Row & { baseline: Profile; current: Profile };
type RegressionCandidate = RateChange & { row: Row; message: string };
type AllowedRatio = (measure: Measure) => number;

/** Puts each test beside its baseline: exactly where it is now scripted or replayed, and else by significance. */
export function compare(matches: readonly Match[], options: GateOptions = {}): Comparison {
  const { alpha = 0.05, tolerance } = options;
  const allowedRatio: AllowedRatio = (measure) => (1 + (tolerance?.[measure] ?? TOLERANCES[measure])) * ROUNDING;
  const rows: Row[] = [];
  const rates: RegressionCandidate[] = [];
  const scores: (ScoreTest & { row: Row })[] = [];
  const amounts: RegressionCandidate[] = [];

  for (const { file, name, before, current, test, isGone } of matches) {
    const row: Row = { file, name, baseline: before, current, ...(isGone && { isGone }), regressions: [], notes: [] };
    rows.push(row);
    if (!before) row.notes.push('It is new, so there is nothing to compare it with.');
    if (isGone) row.notes.push('It is gone, and the baseline still has it.');
    if (!before || !test || lacksRecording(test)) continue;
    if (!current) {
      if (test.status === 'passed') row.regressions.push(`It passed without a run; the baseline has ${before.runs}.`);
      continue;
    }
    const pair = row as Pair;
    const cases = compareCases(before.cases, test, tolerance?.score ?? 0);
    row.regressions = cases.regressions;
    row.notes.push(...cases.notes);
    if (cases.gone.length > 0) row.goneCases = cases.gone;
    // A case with too few trials to stand out among so many would only dilute the other tests.
    for (const rate of cases.rates) {
      if (isTestable(rate, (alpha * PASS_RATE_SHARE) / cases.rates.length)) rates.push({ ...rate, row });
    }
    scores.push(...cases.scores.map((score) => ({ ...score, row })));

    findUnmeasured(pair);
    // The baseline of a replay is often the live run that was recorded.
    if (current.kind === 'exact') {
      compareExactly(pair, allowedRatio);
    } else {
      const rate = passRateCandidate(pair);
      rates.push(rate);
      amounts.push(...MEASURES.flatMap((measure) => amountCandidate(pair, test, measure, allowedRatio) ?? []));
      row.notes.push(...novelties(pair));
      if (!isTestable(rate, alpha * PASS_RATE_SHARE)) row.notes.push(TOO_FEW);
    }
  }

  const [forRates, forAmounts] = [alpha * PASS_RATE_SHARE, alpha * (1 - PASS_RATE_SHARE)];
  const significant = [
    ...significantOf([...testDrops(rates, forRates), ...scores.filter(({ leastP }) => leastP <= forRates)], forRates),
    ...significantOf(testDrops(amounts, forAmounts), forAmounts),
  ];
  for (const score of scores) {
    if (score.hasFallen && !significant.includes(score)) score.row.notes.push(`${score.message}, which may be chance.`);
  }
  for (const { row, message, p } of significant) row.regressions.push(`${message} (p = ${p.toPrecision(2)}).`);
  return { tests: rows };
}

/** Its runs were stopped half-way, so they say nothing of the agent. */
export const lacksRecording = ({ status, runs }: TestResult): boolean =>
  status === 'failed' && runs.some(({ trace }) => trace.error?.name === MISSING_RECORDING);

export const TOO_FEW = 'Too few live trials to test the pass rate.';

function findUnmeasured({ baseline, current, regressions }: Pair): void {
  for (const measure of MEASURES) {
    const [before, now] = [baseline[measure], current[measure]];
    // A live run can lose its usage to an outage, so there it takes all of them.
    const isLost =
      !now || (current.kind === 'exact' && before?.measured === baseline.runs && now.measured < current.runs);
    if (before && isLost) regressions.push(`${LABELS[measure]} can no longer be measured.`);
  }
}

function compareExactly(pair: Pair, allowedRatio: AllowedRatio): void {
  const { baseline, current, regressions, notes } = pair;
  const { before, after, message } = passRateCandidate(pair);
  if (after.passed * before.runs < before.passed * after.runs) regressions.push(`${message}.`);

  for (const measure of MEASURES) {
    const [was, now] = [baseline[measure]?.mean, current[measure]?.mean];
    if (was === undefined || now === undefined) continue;
    if (now > was * allowedRatio(measure)) regressions.push(`${change(measure, was, now)}.`);
    else if (now * allowedRatio(measure) < was) notes.push(`${change(measure, was, now)}.`);
  }

  const [added, gone] = [without(current.paths, baseline.paths), without(baseline.paths, current.paths)];
  if (added.length + gone.length === 0) return;
  regressions.push(describePaths(gone[0], added[0]), ...novelties(pair));
}

function passRateCandidate(row: Pair): RegressionCandidate {
  const tally = ({ passed, failed }: Profile): RateChange['before'] => ({ passed, runs: passed + failed });
  const [before, after] = [tally(row.baseline), tally(row.current)];
  const message = `The pass rate fell from ${before.passed} of ${before.runs} to ${after.passed} of ${after.runs}`;
  return { row, before, after, message };
}

/** Counts the runs that stay under the baseline's 90th percentile. This assumes nothing about the distribution. */
function amountCandidate(
  row: Pair,
  test: TestResult,
  measure: Measure,
  allowedRatio: AllowedRatio,
): RegressionCandidate | undefined {
  const [was, now] = [row.baseline[measure], row.current[measure]];
  if (!was || !now) return undefined;
  const over = valuesOf(countedRuns(test.runs), measure).filter(
    (value) => value > was.p90 * allowedRatio(measure),
  ).length;
  const evidence = `${over} of ${count(now.measured, 'run')} went past the baseline's 90th percentile`;
  return {
    row,
    before: { passed: rankOfP90(was.measured), runs: was.measured },
    after: { passed: now.measured - over, runs: now.measured },
    message: `${change(measure, was.mean, now.mean)}: ${evidence}`,
  };
}

function change(measure: Measure, was: number, now: number): string {
  const show = (value: number): string =>
    measure === 'costUsd'
      ? dollars(value)
      : value.toLocaleString('en-US', { maximumFractionDigits: value < 100 ? 2 : 0 });
  const share = was > 0 ? ` (${now > was ? '+' : ''}${Number((100 * (now / was - 1)).toFixed(1))}%)` : '';
  return `${LABELS[measure]} per run ${now > was ? 'rose' : 'fell'} from ${show(was)} to ${show(now)}${share}`;
}

function novelties({ baseline, current }: Pair): string[] {
  return firstFew(findNovelties(current.paths, baseline.paths), (novelty) => `A ${describeNovelty(novelty)}.`, 10);
}

function describePaths(gone: ToolPath | undefined, added: ToolPath | undefined): string {
  if (!gone || !added) return `A tool path is ${added ? 'new' : 'gone'}: ${showPath((added ?? gone)!, 0)}.`;
  const parting = gone.findIndex((stage, place) => JSON.stringify(stage) !== JSON.stringify(added[place]));
  const start = Math.max(0, (parting < 0 ? gone.length : parting) - 3);
  return `The tool path changed from ${showPath(gone, start)} to ${showPath(added, start)}.`;
}

function showPath(path: ToolPath, start: number): string {
  const stages = path.slice(start).map((stage) => [stage].flat().join(' + '));
  return `[${clip([...(start > 0 ? ['…'] : []), ...stages].join(', '), 160)}]`;
}
