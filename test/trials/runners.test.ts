import { describe, expect, test } from 'vitest';
import { runnerIn } from '../report/contract.ts';
import { createConsumer } from '../support/consumer.ts';

/** Each test's name says how it must end. */
const SPEC = `
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const act = (_input, { tools }) => tools.refund({});
const agent = harness(act, { tools: { refund: () => 'done' } });
const slow = harness(async (input, context) => (await pause(5), act(input, context)), agent.options);
const refunded = (run) => expect(run).toHaveCalledTool('refund');
const judge = () => 'VERDICT: PASS';
let stuck;

test('passes: awaited', async () => { await expect(agent).toPassReliably('go', refunded); });
test('fails: forgotten', () => { expect(slow).toPassReliably('go', refunded); });
test('fails: forgotten, and would have failed', () => { expect(slow).toPassReliably('go', () => false); });
test('passes: not awaited, but it held in time', async () => { expect(agent).toPassReliably('go', refunded); await pause(200); });
test('fails: forgotten, and failed in time', async () => { expect(agent).toPassReliably('go', () => false); await pause(200); });
test('fails: forgotten, negated, and failed in time', async () => {
  expect(await agent.run('go')).not.toSatisfyJudge('Helps', { judge }).then(() => {}).finally(() => {});
  await pause(200);
});
test('passes: handled after it failed', async () => {
  const assertion = expect(agent).toPassReliably('go', () => false);
  await pause(200);
  await expect(assertion).rejects.toThrow('0 of 3 passed');
});
test('fails: forgotten judge', async () => { expect(await agent.run('go')).not.toSatisfyJudge('Helps', { judge: () => pause(50).then(() => 'VERDICT: FAIL') }); });
test('fails: forgotten inside a check', async () => {
  await expect(agent).toPassReliably('go', (run) => { expect(run).not.toSatisfyJudge('Helps', { judge }); });
});
test('passes: returned', () => expect(slow).toPassReliably('go', refunded));
test('passes: together', async () => {
  await Promise.all([expect(slow).toPassReliably('go', refunded), expect(agent.run('go')).resolves.toSatisfyJudge('Helps', { judge })]);
});
test('passes: expected to reject', async () => {
  await expect(expect(agent).toPassReliably('go', () => false)).rejects.toThrow('0 of 3 passed');
});
test('fails: unreliable', () => expect(agent).toPassReliably('go', () => false));
test('fails: cannot tell', () => expect(agent).toPassReliably('go', (run) => expect(run).toCostLessThan(1)));
test('fails: out of time', async () => {
  await expect(harness((_input, { signal }) => new Promise(() => (stuck = signal)))).toPassReliably('go', refunded);
}, 30);
test('passes: the runs of a test that timed out are stopped', () => expect(stuck.aborted).toBe(true));
test.concurrent('passes: overlapping, slow', async () => { await expect(slow).toPassReliably('go', refunded); });
test.concurrent('passes: overlapping, quick', async () => { await pause(2); await expect(agent).toPassReliably('go', refunded); });
`;
const SOFT = `
test('fails: soft', async () => expect(await agent.trials('go', 2)).toPassAtRate(1, (run) => expect.soft(run.output).toBe('no')));
test('fails: soft and async', () => expect(agent).toPassReliably('go', async (run) => expect.soft(await run.output).toBe('no')));
`;
const CONCURRENT = `
const agent = harness(() => new Promise((resolve) => setTimeout(resolve, 50)));
test.concurrent('first', async () => { await null; expect(agent).toPassReliably('go', () => true); });
test.concurrent('second', async () => {});
`;
const VITEST = "import { expect, test } from 'vitest'; import { harness } from 'tracespec';";
const JEST = "const { harness } = require('tracespec');";

const consumer = createConsumer({
  'vitest/serial.test.mjs': VITEST + SPEC + SOFT,
  'vitest/concurrent.test.mjs': VITEST + CONCURRENT,
  'jest/serial.test.js': JEST + SPEC,
  'jest/concurrent.test.js': JEST + CONCURRENT,
  'jest.config.json': JSON.stringify({ roots: ['jest'], transform: {}, setupFilesAfterEnv: ['tracespec/jest'] }),
});

describe.each([
  ['vitest', ['run', '--dir=vitest', '--maxWorkers=1', '--reporter=json'], 20],
  ['jest', ['--runInBand', '--json'], 18],
])('%s', (runner, args, total) => {
  test('a forgotten await fails its own test and no other', async () => {
    const { code } = await consumer.run('node', [runnerIn(consumer, runner), ...args, `--outputFile=${runner}.json`]);
    const { testResults } = JSON.parse(consumer.read(`${runner}.json`));
    const file = (name) => testResults.find((result) => result.name.includes(`${name}.test`));
    const tests = file('serial').assertionResults;
    expect(code).toBe(1);
    expect(tests).toHaveLength(total);
    for (const { title, status, failureMessages } of tests) {
      const message = failureMessages.join('\n');
      expect(status, `${title}\n${message}`).toBe(title.startsWith('passes') ? 'passed' : 'failed');
      if (title.includes('forgotten')) expect(message).toMatch(/The test ended without waiting for to[^]*serial\.test/);
      if (/unreliable|cannot tell/.test(title)) expect(message).toMatch(/serial\.test\.m?js:\d+/);
      if (title.includes('soft')) expect(message).toContain('`expect.soft` cannot be used in a check');
    }
    // Jest runs no hook after a concurrent test, so there it is the file that fails.
    const { status, message, assertionResults } = file('concurrent');
    expect(status).toBe('failed');
    expect(runner === 'jest' ? message : assertionResults[0].failureMessages[0]).toContain('without waiting');
    expect(assertionResults[1].status).toBe('passed');
  });
});
