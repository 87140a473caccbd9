import { lazyLibrary } from '../../util/library.ts';

interface JStat {
  beta: { inv(probability: number, alpha: number, beta: number): number };
  binomial: { cdf(successes: number, draws: number, rate: number): number };
  hypgeom: { cdf(successes: number, population: number, allSuccesses: number, draws: number): number };
}

const jstat = lazyLibrary<JStat>('jstat');

/** So many runs passed, out of so many. */
export interface PassCount {
  readonly passed: number;
  readonly runs: number;
}

/** The exact two-sided interval for a pass rate, from a number of runs that was fixed beforehand. */
export function clopperPearson({ passed, runs }: PassCount, confidence = 0.95): [low: number, high: number] {
  const tail = (1 - confidence) / 2;
  return [
    passed === 0 ? 0 : jstat().beta.inv(tail, passed, runs - passed + 1),
    passed === runs ? 1 : jstat().beta.inv(1 - tail, passed + 1, runs - passed),
  ];
}

/** Fisher's exact test, one-sided: the chance that `after` has this few of the passes if the rate is unchanged. */
export function fisherDrop(before: PassCount, after: PassCount): number {
  return Math.min(
    1,
    jstat().hypgeom.cdf(after.passed, before.runs + after.runs, before.passed + after.passed, after.runs),
  );
}

/** The chance of this many passes or fewer, at a true rate strictly between 0 and 1. */
export function binomialAtMost({ passed, runs }: PassCount, rate: number): number {
  return jstat().binomial.cdf(passed, runs, rate);
}
