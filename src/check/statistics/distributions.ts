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

export type Interval = readonly [low: number, high: number];

/** The exact two-sided interval for a pass rate, from a number of runs that was fixed beforehand. */
export function clopperPearson({ passed, runs }: PassCount, confidence = 0.95): [low: number, high: number] {
  const tail = (1 - confidence) / 2;
  return [
    passed === 0 ? 0 : jstat().beta.inv(tail, passed, runs - passed + 1),
    passed === runs ? 1 : jstat().beta.inv(1 - tail, passed + 1, runs - passed),
  ];
}

/**
 * The interval for the mean of values from 0 to 1, such as the pass rates of cases. No such values vary more than
 * passes and failures with the same mean, so their interval is used.
 */
export function boundedMeanInterval(values: readonly number[]): Interval | null {
  if (values.length === 0) return null;
  const passed = values.reduce((sum, value) => sum + value);
  const runs = values.length;
  // The inverse is unreliable for a shape far below 1, where the bound is the end of the range anyway.
  const [low, high] = clopperPearson({ passed, runs });
  return [passed < 0.5 ? 0 : low, runs - passed < 0.5 ? 1 : high];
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
