// Counts real runs of a seeded agent through the matcher, beside the exact mean that the test's design promises.
import { harness, sequentialTest } from 'tracespec';
import { matchers } from 'tracespec/matchers';
import { report } from '../measure.mjs';

const TARGET = { rate: 0.9, unacceptable: 0.7 };
const VERDICTS = 2000;
const design = sequentialTest(TARGET);

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;

for (const [rate, faster] of [
  [0.98, 2.5],
  [0.5, 4],
]) {
  let runs = 0;
  const agent = harness(() => (runs++, random() < rate));
  for (let verdict = 0; verdict < VERDICTS; verdict++) {
    await matchers.toPassReliably(agent, 'go', (run) => run.output, TARGET);
  }
  report({
    work: `Model runs to a verdict, for a ${rate * 100}% agent (exact mean ${design.at(rate).meanRuns.toFixed(1)})`,
    ours: runs / VERDICTS,
    peers: { 'fixed sample': design.fixedRuns },
    goal: { faster },
    unit: 'runs',
  });
}
