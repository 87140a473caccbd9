// Scores of live runs, or of a live judge, vary from build to build. They are compared over all the cases of a variant.
import { binomialAtMost } from '../../check/statistics/distributions.ts';
import { count, score as shown } from '../../util/format.ts';
import { meanOfKnown } from '../../util/mean.ts';

/** One case's mean score in the baseline and now, each with its number of trials. */
export interface ScoreChange {
  was: number;
  now: number;
  trials: readonly [was: number, now: number];
}

/** A mean score that may have fallen. `leastP` is the lowest p-value that samples of these sizes could give. */
export interface ScoreTest {
  p: number;
  leastP: number;
  hasFallen: boolean;
  message: string;
}

export function testScore(subject: string, changes: readonly ScoreChange[], tolerance: number): ScoreTest {
  const [was, now] = [meanOfKnown(changes.map((it) => it.was))!, meanOfKnown(changes.map((it) => it.now))!];
  const hasFallen = Number((was - now).toFixed(9)) > tolerance;
  const lower = changes.filter((it) => it.now < it.was).length;
  return {
    p: hasFallen ? chanceOfFall(changes) : 1,
    leastP: chanceOfFall(changes.map(({ trials }) => ({ was: 1, now: 0, trials }))),
    hasFallen,
    message: `${subject} fell from ${shown(was)} to ${shown(now)}, and is lower in ${lower} of ${count(changes.length, 'case')}`,
  };
}

/**
 * Neither test assumes a distribution. The sign test sees a small fall in many cases, but only with as many trials on
 * each side is a fall as likely as a rise. Hoeffding's bound sees a large fall in a few cases with many trials.
 */
function chanceOfFall(changes: readonly ScoreChange[]): number {
  const moved = changes.filter(({ was, now, trials }) => was !== now && trials[0] === trials[1]);
  const risen = moved.filter(({ was, now }) => now > was).length;
  const bySign = moved.length > 0 ? binomialAtMost({ passed: risen, runs: moved.length }, 0.5) : 1;
  const fall = changes.reduce((sum, { was, now }) => sum + was - now, 0);
  const spread = changes.reduce((sum, { trials }) => sum + 1 / trials[0] + 1 / trials[1], 0);
  return Math.min(1, 2 * bySign, 2 * Math.exp((-2 * fall ** 2) / spread));
}
