// A sequential test of two agents that run the same cases. Only the mean of the differences is tested; how often the
// agents disagree depends on the cases, and is fitted under each hypothesis (a generalized probability ratio test).

/** Pairs of runs, by how the first agent's run fared against the second's. */
export interface PairCounts {
  readonly wins: number;
  readonly losses: number;
  readonly ties: number;
}

/** Tells a difference in pass rate of `high` from one of `low`. */
export interface PairedTest {
  readonly maxPairs: number;
  /** `true` for `high`, `false` for `low`, or `undefined` to run another pair. */
  readonly decide: (counts: PairCounts) => boolean | undefined;
}

/** Wald's threshold is 2.94. The fitting and the stop below need a little more to keep both errors at 5%, which the tests calculate. */
const THRESHOLD = 3.4;
/** Ends the test where the difference is far outside the two, which their own ratio is slow to show. */
const FAR_THRESHOLD = 5;

export const pairsIn = ({ wins, losses, ties }: PairCounts): number => wins + losses + ties;

export const differenceOf = (counts: PairCounts): number => (counts.wins - counts.losses) / pairsIn(counts);

export function pairedTest(low: number, high: number): PairedTest {
  const maxPairs = Math.round(20 / (high - low) ** 2);
  const decide = (counts: PairCounts): boolean | undefined => {
    if (pairsIn(counts) === 0) return undefined;
    const [atLow, atHigh] = [logLikelihood(counts, low), logLikelihood(counts, high)];
    if (Math.abs(atHigh - atLow) >= THRESHOLD || pairsIn(counts) >= maxPairs) return atHigh > atLow;
    const seen = differenceOf(counts);
    if (seen > low && seen < high) return undefined;
    return logLikelihood(counts, seen) - Math.min(atLow, atHigh) >= FAR_THRESHOLD ? seen >= high : undefined;
  };
  return { maxPairs, decide };
}

/** How many more pairs, up to `most`, the test needs even if they all go one way. */
export function pairsStillNeeded({ decide }: PairedTest, counts: PairCounts, most: number): number {
  const isOpenAfter = (more: number): boolean =>
    (['wins', 'losses', 'ties'] as const).every(
      (way) => decide({ ...counts, [way]: counts[way] + more }) === undefined,
    );
  let more = 0;
  while (more < most && isOpenAfter(more)) more++;
  return more;
}

/**
 * A 95% profile-likelihood interval for the difference. It has the test's threshold, since the usual 1.92 assumes a
 * fixed sample, and covers too little after a stop that the data chose.
 */
export function differenceInterval(counts: PairCounts): [low: number, high: number] {
  const seen = differenceOf(counts);
  const least = logLikelihood(counts, seen) - THRESHOLD;
  const edgeTowards = (end: number): number => {
    let [inside, outside] = [seen, end];
    while (Math.abs(outside - inside) > 1e-6) {
      const middle = (inside + outside) / 2;
      if (logLikelihood(counts, middle) >= least) inside = middle;
      else outside = middle;
    }
    return inside;
  };
  return [edgeTowards(-1), edgeTowards(1)];
}

/** The highest that the counts can have, among chances of a win and of a loss that differ by `difference`. */
export function logLikelihood(counts: PairCounts, difference: number): number {
  const { wins, losses, ties } = counts;
  const pairs = pairsIn(counts);
  // The best chance of a loss is the larger root of a quadratic.
  const linear = (2 * pairs - wins + losses) * difference - wins - losses;
  const constant = -losses * difference * (1 - difference);
  const loss = (Math.sqrt(Math.max(0, linear ** 2 - 8 * pairs * constant)) - linear) / (4 * pairs);
  const term = (times: number, chance: number): number => (times === 0 ? 0 : times * Math.log(Math.max(0, chance)));
  return term(wins, loss + difference) + term(losses, loss) + term(ties, 1 - 2 * loss - difference);
}
