import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';
import { reporterContract, runnerIn, steady } from './contract.ts';
import { jestProject } from './specs.ts';

const project = createConsumer(jestProject);
const command = [runnerIn(project, 'jest'), '--cacheDirectory', project.path('cache'), '--no-watchman'];
const jest = (args: string[], env = {}) =>
  project.run('node', [...command, ...(args.length > 0 ? args : ['--runInBand'])], env);
const state = reporterContract(project, jest, {
  shuffle: ['--randomize', '--seed=3'],
  // With a memory limit, Jest uses workers however quick the tests are.
  crash: ['--maxWorkers=2', '--workerIdleMemoryLimit=2GB'],
  selectProject: '--selectProjects',
  watch: [...command, '--watchAll'],
});

test('a test that ends the process fails the build, and leaves no old results to pass it', async () => {
  const { code, output } = await jest([], { SUITE: 'edited', CRASH: 'process.exit(0)' });
  expect(output).toContain('FAILED: The test run was interrupted');
  expect(code).toBe(1);
  expect((await project.run('tracespec', ['diff'])).output).toContain('results.json: there is no such file');
});

test('`tracespec report` merges shards into the results of one run, and fails if one is missing', async () => {
  const shards = await Promise.all([1, 2].map((index) => jest([`--shard=${index}/2`], { CI: 'true' })));
  expect(shards.map(({ code }) => code)).toEqual([0, 0]);
  const files = [2, 1].map((index) => `.tracespec/results-${index}-of-2.json`);

  const merged = await project.run('tracespec', ['report', ...files], { CI: 'true' });
  expect(merged.output).toContain('11 tests compared, 0 regressed');
  expect(merged.code).toBe(0);
  expect(steady(project.read('.tracespec/results.json'))).toEqual(state.whole);

  const partial = await project.run('tracespec', ['report', files[0]]);
  expect(partial.output).toContain('FAILED: Shard 1 of 2 is missing.');
  expect(partial.code).toBe(1);
});
