import { median, report } from '../measure.mjs';
import { compareCost } from '../planted/cost.mjs';
import { faultBugs } from '../planted/fault-bugs.mjs';
import { furtherBugs } from '../planted/further-bugs.mjs';
import { modelBugs } from '../planted/model-bugs.mjs';
import { ATTEMPTS, ours, plain, search } from '../planted/trial.mjs';
import { tuning } from '../planted/tuning/index.mjs';
import { unseen } from '../planted/unseen/index.mjs';
import { varied } from '../planted/varied.mjs';

/** The full run takes many minutes, most of them for the twins and for plain fast-check, which use all their attempts. */
const SEEDS = Array.from({ length: Number(process.env.SEEDS ?? 1) }, (_, place) => place + 1);
const SETS = { small: [...modelBugs, ...faultBugs, ...varied, ...furtherBugs], tuning, unseen };
const chosen = process.env.BUGS?.split(',') ?? Object.keys(SETS);

async function searchAll(bug, isBuggy, generators, seeds) {
  const found = [];
  for (const seed of seeds) found.push(await search(bug, isBuggy, generators, seed));
  return found;
}

/** Plain fast-check may never get past the guards, and then the search cannot tell. */
function asMiss(error) {
  if (error.name !== 'CannotTellError') throw error;
  return [undefined];
}

/** A search that found nothing counts as one attempt more than it had, which flatters it. */
const attemptsOf = (found) => median(found.map((error) => error?.attempts ?? ATTEMPTS + 1));
const geometricMean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

if (!process.env.BUGS) await compareCost();

for (const set of chosen) {
  const rows = [];
  for (const bug of SETS[set]) {
    const found = await searchAll(bug, true, ours, SEEDS);
    const byPlain = await searchAll(bug, true, plain, SEEDS.slice(0, 1)).catch(asMiss);
    const accused = await searchAll(bug, false, ours, SEEDS.slice(0, 1));
    const fewest = found.filter((error) => error && error.trace.toolCalls.length <= (bug.fewestCalls ?? Infinity));
    rows.push({ found, byPlain, accused, fewest });
    const work = `${bug.name}: found on ${found.filter(Boolean).length} of ${SEEDS.length} seeds`;
    report({ work, ours: attemptsOf(found), peers: { plain: attemptsOf(byPlain) }, unit: 'attempts' });
  }
  const total = (column) => rows.flatMap((row) => row[column]).filter(Boolean).length;
  const facts = [
    `found in ${total('found')} of ${rows.length * SEEDS.length} searches`,
    `with the fewest calls in ${total('fewest')}`,
    `by plain fast-check in ${total('byPlain')} of ${rows.length}`,
    `twins accused in ${total('accused')} of ${rows.length}`,
  ];
  report({
    work: `The ${rows.length} ${set} bugs: ${facts.join(', ')}. Geometric mean of the medians`,
    ours: geometricMean(rows.map(({ found }) => attemptsOf(found))),
    peers: { plain: geometricMean(rows.map(({ byPlain }) => attemptsOf(byPlain))) },
    unit: 'attempts',
    goal: { faster: 2 },
  });
}
