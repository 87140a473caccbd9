import { fisherDrop, type PassCount } from '../../check/statistics/distributions.ts';

/** A count that may have fallen, such as the runs that passed. */
export interface RateChange {
  before: PassCount;
  after: PassCount;
}

/** Whether samples of these sizes could show a drop at all. */
export function isTestable({ before, after }: RateChange, alpha: number): boolean {
  if (before.runs === 0 || after.runs === 0) return false;
  // The chance of the most lopsided table is 1 over a binomial coefficient, which soon leaves alpha behind.
  let chance = 1;
  for (let run = 1; run <= after.runs && chance > alpha; run++) chance *= run / (before.runs + run);
  return chance <= alpha;
}

/** Fisher's exact test of each. Samples too small to show a drop are left out, so that they do not dilute the others. */
export function testDrops<Item extends RateChange>(changes: readonly Item[], alpha: number): (Item & { p: number })[] {
  return changes
    .filter((change) => isTestable(change, alpha))
    .map((change) => ({ ...change, p: fisherDrop(change.before, change.after) }));
}

/** Those that Holm's correction leaves, so that the chance of any false alarm among them is at most `alpha`. */
export function significantOf<Item extends { p: number }>(tests: readonly Item[], alpha: number): Item[] {
  const ranked = tests.toSorted((a, b) => a.p - b.p);
  const firstInsignificant = ranked.findIndex(({ p }, place) => p > alpha / (ranked.length - place));
  return firstInsignificant < 0 ? ranked : ranked.slice(0, firstInsignificant);
}
