import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';
import { reporterContract, runnerOf, steady } from './contract.ts';
import { jestProject } from './specs.ts';

const project = createConsumer(jestProject);
const jest = runnerOf(project, 'jest', ['--cacheDirectory', project.path('cache')]);
const state = reporterContract(project, (args, env) => jest(args.length > 0 ? args : ['--runInBand'], env));

test('`tracespec report` merges shards into the results of one run, and fails if one is missing', async () => {
  const shards = await Promise.all([1, 2].map((index) => jest([`--shard=${index}/2`], { CI: 'true' })));
  expect(shards.map(({ code }) => code)).toEqual([0, 0]);
  const files = [2, 1].map((index) => `.tracespec/results-${index}-of-2.json`);

  const merged = await project.run('tracespec', ['report', ...files], { CI: 'true' });
  expect(merged.output).toContain('10 tests compared, 0 regressed');
  expect(merged.code).toBe(0);
  expect(steady(project.read('.tracespec/results.json'))).toEqual(state.whole);

  const partial = await project.run('tracespec', ['report', files[0]]);
  expect(partial.output).toContain('FAILED: Shard 1 of 2 is missing.');
  expect(partial.code).toBe(1);
});
