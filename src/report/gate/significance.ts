import { fisherDrop, type Tally } from '../../check/statistics/distributions.ts';

/** A count that may have fallen, such as the runs that passed. */
export interface Suspicion {
  before: Tally;
  after: Tally;
}

/** Whether samples of these sizes could show a drop at all. */
export function isTestable({ before, after }: Suspicion, alpha: number): boolean {
  if (before.runs === 0 || after.runs === 0) return false;
  // The chance of the most lopsided table is 1 over a binomial coefficient, which soon leaves alpha behind.
  let chance = 1;
  for (let run = 1; run <= after.runs && chance > alpha; run++) chance *= run / (before.runs + run);
  return chance <= alpha;
}

/**
 * The drops that are real, each with its p-value: Fisher's exact test with Holm's correction, so that the chance of
 * any false alarm among them is at most `alpha`. Samples too small to show a drop do not dilute the others.
 */
export function realDrops<Item extends Suspicion>(
  suspicions: readonly Item[],
  alpha: number,
): (Item & { p: number })[] {
  const ranked = suspicions
    .filter((suspicion) => isTestable(suspicion, alpha))
    .map((suspicion) => ({ ...suspicion, p: fisherDrop(suspicion.before, suspicion.after) }))
    .sort((a, b) => a.p - b.p);
  const firstDoubt = ranked.findIndex(({ p }, place) => p > alpha / (ranked.length - place));
  return firstDoubt < 0 ? ranked : ranked.slice(0, firstDoubt);
}
