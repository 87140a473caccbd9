import * as fc from 'fast-check';
import { loadTraces, passAtK, passHatK } from 'tracespec';
import { expect, test } from 'vitest';
import { corpusPath, describeCorpus } from '../support/corpus.ts';
import { failureOf, patterned } from './agents.ts';

const passed = (run) => run.output === 'done';

describeCorpus('tau-bench', () => {
  test('gpt-4o on airline has its published pass^1 to pass^4', async () => {
    const traces = await loadTraces(corpusPath('tau-bench/gpt-4o-airline.json'));
    const options = { passed: (run) => run.metadata.reward === 1, by: 'taskId' };
    expect([1, 2, 3, 4].map((k) => passHatK(traces, k, options).toFixed(3))).toEqual([
      '0.420',
      '0.273',
      '0.220',
      '0.200',
    ]);
  });
});

test('8 of 10 gives 56/120 for three in a row, not 0.8 cubed', async () => {
  expect(passHatK(await patterned('rrrrs').trials('go', 10), 3, { passed })).toBeCloseTo(56 / 120, 12);
});

const subsets = (items, size) =>
  size === 0
    ? [[]]
    : items.flatMap((item, place) => subsets(items.slice(place + 1), size - 1).map((rest) => [item, ...rest]));
const mean = (values) => values.reduce((sum, value) => sum + Number(value), 0) / values.length;

test('both equal the mean over every choice of k runs of each task', async () => {
  const patterns = fc.array(fc.array(fc.constantFrom('r', 's', 't'), { minLength: 3, maxLength: 7 }), {
    minLength: 1,
    maxLength: 4,
  });
  await fc.assert(
    fc.property(patterns, fc.integer({ min: 1, max: 3 }), async (tasks, k) => {
      const lists = tasks.map((task, place) => patterned(task).trials(`task ${place}`, task.length));
      const traces = (await Promise.all(lists)).flat();
      const overChoices = (holds) => mean(tasks.map((task) => mean(subsets(task, k).map(holds))));
      const options = { passed, by: (run) => run.input };
      expect(passHatK(traces, k, options)).toBeCloseTo(
        overChoices((runs) => runs.every((run) => run === 'r')),
        12,
      );
      expect(passAtK(traces, k, options)).toBeCloseTo(
        overChoices((runs) => runs.includes('r')),
        12,
      );
    }),
    { seed: 1, numRuns: 50 },
  );
});

test('misuse is refused', async () => {
  const traces = await patterned('r').trials('go', 2);
  const messages = [
    () => passHatK([], 1, { passed }),
    () => passHatK(traces, 0, { passed }),
    () => passHatK(traces, 3, { passed }),
    () => passAtK(traces, 2, { passed, by: 'trial' }),
    () => passAtK(traces, 1, { passed, by: 'task' }),
    () => passAtK(traces, 1, undefined as any),
    () => passAtK(traces, 1, { passed: (): any => 0 }),
  ].map(failureOf);
  expect(await Promise.all(messages)).toMatchInlineSnapshot(`
    [
      "Expected at least one trace, but the list is empty.",
      "k must be a whole number, 1 or more, but is 0.",
      "passHatK needs at least k = 3 runs of each task, but the list has 2 runs.",
      "passAtK needs at least k = 2 runs of each task, but the task 1 has 1 run.",
      "\`by\` names no task for run 1, whose metadata has the keys ["trial"].",
      "passed must be a function, but is undefined.",
      "The check must assert, or return true or false, but it returned 0.",
    ]
  `);
});
