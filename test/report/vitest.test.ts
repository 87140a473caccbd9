import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { createConsumer } from '../support/consumer.ts';
import { reporterContract, runnerIn, steady } from './contract.ts';
import { vitestProject } from './specs.ts';

const project = createConsumer(vitestProject);
const script = runnerIn(project, 'vitest');
/** Threads start sooner. The main suite, the cost cap and a crash keep the default pool, of processes. */
const poolFor = ({ SUITE, CRASH }: Record<string, string>) =>
  SUITE && SUITE !== 'spend' && !CRASH ? ['--pool=threads'] : [];
const vitest = (args: string[], env = {}) => project.run('node', [script, 'run', ...poolFor(env), ...args], env);
const state = reporterContract(project, vitest, {
  shuffle: ['--sequence.shuffle.tests', '--sequence.seed=3', '--no-isolate', '--maxWorkers=1'],
  crash: ['--dangerouslyIgnoreUnhandledErrors'],
  selectProject: '--project',
  watch: [script, '--watch'],
});

test('merged shards give the results of one run, and a missing shard fails the build', async () => {
  const shard = (index: number, ...more: string[]) =>
    vitest([`--shard=${index}/2`, '--reporter=blob', `--outputFile.blob=blobs/${index}.json`, ...more]);
  // Only Vitest 5 shows a worker its shard, and so can do without our reporter there.
  const ours = ['--reporter=tracespec/vitest/reporter'];
  const shards = await Promise.all([shard(1, ...ours), shard(2, ...(process.env.TRACESPEC_RUNNERS ? ours : []))]);
  expect(shards.map(({ code }) => code)).toEqual([0, 0]);

  const merged = await vitest(['--merge-reports=blobs'], { CI: 'true' });
  expect(merged.output).toContain('11 tests compared, 0 regressed');
  expect(merged.code).toBe(0);
  expect(steady(project.read('.tracespec/results.json'))).toEqual(state.whole);

  rmSync(project.path('blobs/2.json'));
  const partial = await vitest(['--merge-reports=blobs']);
  expect(partial.output).toContain('FAILED: Shard 2 of 2 is missing.');
  expect(partial.code).toBe(1);
});

test('the tests of an emptied file are gone, and those of a file that `bail` left out are not', async () => {
  const spec = project.read('é projects/a.test.cjs');
  const env = { SUITE: 'bail', OPTIONS: '{ "baseline": "bail.json" }', CI: 'true' };
  project.write({ 'bail/a.test.cjs': spec, 'bail/b.test.cjs': spec, 'bail/c.test.cjs': spec });
  await vitest([], { ...env, TRACESPEC_UPDATE_BASELINE: '1' });

  const failing = `${spec} test('fails', () => expect(1).toBe(2));`;
  project.write({ 'bail/a.test.cjs': failing, 'bail/b.test.cjs': failing, 'bail/c.test.cjs': failing });
  const bailed = await vitest(['--bail=1', '--maxWorkers=1'], env);
  expect(bailed.output).toContain('without runs this time');
  expect(bailed.output).not.toMatch(/gone/i);

  project.write({ 'bail/a.test.cjs': spec, 'bail/b.test.cjs': spec, 'bail/c.test.cjs': '' });
  expect((await vitest(['--passWithNoTests'], env)).output).toContain('Gone: bail/c.test.cjs > shared');
});
