import { readFileSync, readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { runnerIn } from '../report/contract.ts';
import { createConsumer } from '../support/consumer.ts';

const PRELUDE = `
const { harness } = require('tracespec');
let calls = 0;
const agent = (folder) => harness((_, { tools }) => tools.next(), {
  tools: { next: () => { if (process.env.CI) throw new Error('The tool ran'); return ++calls; } },
  recording: { folder: RUNNER + '-' + folder, tools: ['next'] },
});
`;

const RETRIED = `
if (RUNNER === 'jest') jest.retryTimes(1);
const twice = (tries = []) => async () => {
  tries.push([(await agent('retried').run('go')).output, (await agent('retried').run('go')).output]);
  if (process.env.CI) expect(tries).toEqual([tries[0], tries[0]]);
  expect(tries[0][0]).not.toBe(tries[0][1]);
};
test('twin', twice());
test('twin', twice());
// Jest 29 does not run a concurrent test again.
if (!process.env.BARE && (RUNNER === 'vitest' || ${!process.env.TRACESPEC_RUNNERS})) test.concurrent('concurrent', twice());
if (RUNNER === 'vitest') test('repeated', { repeats: 2 }, () => agent('retried').run('go'));
`;

const PRUNED = `
const { EDITED } = process.env;
const title = (...words) => words.join(' ');
describe('orders', () => {
  (EDITED ? test.skip : test)(title('is', 'skipped'), () => agent('pruned').run('skipped'));
  test('runs', () => agent('pruned').run(EDITED ? 'new input' : 'old input'));
  if (!EDITED) test('is deleted', () => agent('pruned').run('deleted'));
});
describe('hooks', () => {
  beforeAll(() => agent('pruned').run('hook'));
  (EDITED ? test.skip : test)('is skipped with its hook', () => agent('pruned').run('hooked'));
});
`;

const project = createConsumer({
  ...Object.fromEntries(
    ['vitest', 'jest'].flatMap((runner) => {
      const prelude = `const RUNNER = '${runner}';${PRELUDE}`;
      return [
        [`${runner}/retried.test.cjs`, prelude + RETRIED],
        [`${runner}/pruned.test.cjs`, prelude + PRUNED],
      ];
    }),
  ),
  'vitest.config.mjs': `export default { test: {
    globals: true, dir: 'vitest', retry: 1, setupFiles: process.env.BARE ? [] : ['tracespec/vitest'],
  } };`,
  'jest.config.cjs': `module.exports = {
    roots: ['jest'], testRegex: 'test.cjs', moduleFileExtensions: ['js', 'cjs'], transform: {},
    setupFilesAfterEnv: process.env.BARE ? [] : ['tracespec/jest'],
  };`,
});

describe.each([
  ['vitest', 'run'],
  ['jest', '--runInBand'],
])('%s', (runner, flag) => {
  const command = [runnerIn(project, runner), flag];
  const passes = async (program, args, env) => {
    const { code, output } = await project.run(program, args, env);
    expect(code, output).toBe(0);
  };

  test('every try of a test replays as the first did, with the set-up file and without', async () => {
    await passes('node', [...command, 'retried'], {});
    await passes('node', [...command, 'retried'], { CI: '1' });
    await passes('node', [...command, 'retried'], { CI: '1', BARE: '1' });
  });

  test('pruning deletes the recordings of tests that ran or are gone, and no others', async () => {
    const folder = `${runner}-pruned`;
    await passes('node', [...command, 'pruned'], {});
    await passes('node', [...command, 'pruned'], { EDITED: '1' });
    await passes('tracespec', ['recordings', folder, '--prune', '--', process.execPath, ...command, 'pruned'], {
      EDITED: '1',
    });
    const inputs = readdirSync(project.path(folder))
      .map((name) => JSON.parse(readFileSync(project.path(`${folder}/${name}`), 'utf8')).input)
      .sort((a, b) => a.localeCompare(b));
    expect(inputs).toEqual(['hook', 'hooked', 'new input', 'skipped']);
  });
});
