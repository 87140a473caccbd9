import { median, report } from '../measure.mjs';
import { faultBugs } from '../planted/fault-bugs.mjs';
import { heldOut } from '../planted/held-out.mjs';
import { compareCost } from '../planted/cost.mjs';
import { modelBugs } from '../planted/model-bugs.mjs';
import { ATTEMPTS, ours, plain, search } from '../planted/trial.mjs';
import { varied } from '../planted/varied.mjs';

/** The full run takes many minutes, most of them for the twins, which use all their attempts. */
const isFull = process.env.FULL_SEARCH === '1';
const SEEDS = Array.from({ length: isFull ? 20 : 3 }, (_, place) => place + 1);
const TWIN_SEEDS = isFull ? SEEDS : [1];

async function searchAll(bug, isBuggy, generators, seeds) {
  const found = [];
  for (const seed of seeds) found.push(await search(bug, isBuggy, generators, seed));
  return found;
}

/** A search that found nothing counts as one attempt more than it had, which flatters it. */
const attemptsOf = (found) => median(found.map((error) => error?.attempts ?? ATTEMPTS + 1));
const geometricMean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

await compareCost();

for (const [group, bugs] of Object.entries({ planted: [...modelBugs, ...faultBugs], varied, 'held-out': heldOut })) {
  const medians = [];
  for (const bug of bugs) {
    const [found, byPlain] = [await searchAll(bug, true, ours, SEEDS), await searchAll(bug, true, plain, SEEDS)];
    const accused = (await searchAll(bug, false, ours, TWIN_SEEDS)).filter(Boolean).length;
    const fewest = found.filter((error) => error?.trace.toolCalls.length === bug.fewestCalls).length;
    const facts = [
      `found on ${found.filter(Boolean).length} of ${SEEDS.length} seeds (plain: ${byPlain.filter(Boolean).length})`,
      ...(bug.fewestCalls === null ? [] : [`fewest calls on ${fewest}`]),
      `twin accused on ${accused} of ${TWIN_SEEDS.length}`,
    ];
    medians.push([attemptsOf(found), attemptsOf(byPlain)]);
    const [own, other] = medians.at(-1);
    report({ work: `${bug.name}: ${facts.join(', ')}`, ours: own, peers: { plain: other }, unit: 'attempts' });
  }
  report({
    work: `Median attempts to the first failure, geometric mean over ${bugs.length} ${group} bugs`,
    ours: geometricMean(medians.map(([own]) => own)),
    peers: { plain: geometricMean(medians.map(([, other]) => other)) },
    unit: 'attempts',
    goal: { faster: 2 },
  });
}
