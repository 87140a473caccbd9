import { describe, expect, test } from 'vitest';
import { build } from 'tsdown';
import { runnerIn } from '../report/contract.ts';
import { createConsumer, root } from '../support/consumer.ts';

const SPEC = `
const pause = () => new Promise((resolve) => setTimeout(resolve, 20));
let earlier;
test('fails', () => { watchTest().fail(new Error('of its own')); });
test('dismissed', async () => { const failure = watchTest().fail(new Error('dismissed')); await pause(); failure.dismiss(); });
test('ends first', () => { earlier = watchTest(); });
test('bystander', () => { earlier.fail(new Error('came late')); });
test.concurrent('overlapping, fails', async () => { await pause(); watchTest().fail(new Error('overlapped')); });
test.concurrent('overlapping', async () => { await pause(); await pause(); });
describe('retried', () => {
  test('passes in its second try', () => { if (currentTest().test.attempt === 1) watchTest().fail(new Error('first try')); });
});
`;
const REQUIRE = "const { currentTest, watchTest } = require('./host.cjs');";

const consumer = createConsumer({
  'vitest.test.mjs': `import { describe, test } from 'vitest'; import { currentTest, watchTest } from './host.cjs';${SPEC}`,
  'jest.test.js': `${REQUIRE} jest.retryTimes(1);${SPEC}`,
  'jest.config.json': JSON.stringify({ transform: {}, setupFilesAfterEnv: ['tracespec/jest'] }),
  'script.js': `${REQUIRE} const failure = watchTest().fail(new Error('no host')); if (process.argv[2]) failure.dismiss();`,
});
// A copy of its own, which must find the host that the package's set-up file registers.
await build({
  config: false,
  entry: `${root}/src/runtime/host.ts`,
  outDir: consumer.folder,
  format: 'cjs',
  clean: false,
  dts: false,
  logLevel: 'silent',
});

describe.each([
  ['vitest', ['run', 'vitest.test', '--retry=1', '--reporter=json']],
  ['jest', ['jest.test', '--json']],
])('%s', (runner, args) => {
  test('an error fails the test that was watched, or the file once that has ended', async () => {
    await consumer.run('node', [runnerIn(consumer, runner), ...args, `--outputFile=${runner}.json`]);
    const [file] = JSON.parse(consumer.read(`${runner}.json`)).testResults;
    const failed = file.assertionResults.filter(({ status }) => status !== 'passed');
    expect(file.assertionResults).toHaveLength(7);
    expect(failed.map(({ title, failureMessages }) => [title, failureMessages[0].split('\n')[0]])).toEqual([
      ['fails', 'Error: of its own'],
      // Jest runs no hook after a concurrent test, which leaves its error to the file.
      ...(runner === 'vitest' ? [['overlapping, fails', 'Error: overlapped']] : []),
    ]);
    expect(file.message).toContain('came late');
  });
});

test('with no host, an error is a warning and fails the process, unless it is dismissed', async () => {
  expect(await consumer.run('node', ['script.js'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no host'),
  });
  expect(await consumer.run('node', ['script.js', 'dismiss'])).toMatchObject({ code: 0 });
});
