import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { lookupModel } from '../recording/scratch.ts';
import { createConsumer } from '../support/consumer.ts';
import { startProvider } from '../support/provider.ts';

const sandboxed = `
test('captures', async () => {
  // It ends by taking its taps off, and would then find one that an earlier file had left beneath them.
  await require('./any-node.cjs')();
  await require('tracespec').harness(() => {}).run('Hi');
});`;

const ordersSpec = (...totals) => `
import { harness } from 'tracespec';
const ask = async (messages) => {
  const body = JSON.stringify({ model: 'gpt-4o', messages });
  return (await (await fetch(process.env.URL + '/v1/chat/completions', { method: 'POST', body })).json()).choices[0].message;
};
const agentWith = (total) => harness(async (content) => {
  const first = await ask([{ role: 'user', content }]);
  return (await ask([first, { role: 'tool', tool_call_id: first.tool_calls[0].id, content: total }])).content;
}, { recording: 'recordings' });
${totals.map((total) => `test('finds ${total}', async () => expect((await agentWith('${total}').run('Hi')).output).toBe('"${total}"'));`).join('\n')}`;

// The first request of the process goes around the fetch tap, before Node has made its dispatcher.
const firstFetch = `
const assert = require('node:assert');
const earlyFetch = fetch;
const isLoaded = () => process.moduleLoadList.some((name) => /undici|NativeModule http2/.test(name));
const post = () => earlyFetch('http://127.0.0.1:1024/v1/chat/completions', { method: 'POST', body: '{"model":"m","messages":[]}' });
const agent = require('tracespec').harness((work) => work(), { script: [{ text: 'Scripted', optional: true }] });
agent.run(isLoaded).then(async ({ output }) => {
  assert.equal(output, false);
  assert.equal((await agent.run(post)).messages.at(-1).text, 'Scripted');
  const byHttp2 = () => {
    const session = require('node:http2').connect('http://127.0.0.1:1024');
    const stream = session.request({ ':method': 'POST', ':path': '/v1/chat/completions' }).end('{"model":"m","messages":[]}');
    return require('node:stream/consumers').text(stream).finally(() => session.destroy());
  };
  assert.match((await agent.run(byHttp2)).output, /Scripted/);
});`;

const consumer = createConsumer({
  'first-fetch.cjs': firstFetch,
  'any-node.cjs': readFileSync(join(import.meta.dirname, 'any-node.cjs'), 'utf8'),
  'a.sandbox.test.cjs': sandboxed,
  'b.sandbox.test.cjs': sandboxed,
  'a.orders.test.mjs': ordersSpec('one', 'two', 'three'),
  'b.orders.test.mjs': ordersSpec('four'),
});

const expectSuccess = ({ code, output }) => expect(code, output).toBe(0);

// Other Node lines are checked where TRACESPEC_TEST_NODES lists their programs.
test.each(process.env.TRACESPEC_TEST_NODES?.split(delimiter) ?? [process.execPath])(
  'capture works on %s',
  async (node) => {
    for (const script of ['any-node.cjs', 'first-fetch.cjs']) {
      const { stderr } = await promisify(execFile)(node, [script], { cwd: consumer.folder });
      expect(stderr).toBe('');
    }
  },
);

test("capture works in Jest's sandboxes, and leaves no tap beneath another", async () => {
  expectSuccess(await consumer.run('jest', ['--runInBand', '--config', '{"transform":{},"testRegex":"sandbox"}']));
});

test("capture works in Vitest's sandboxes, and leaves no tap beneath another", async () => {
  expectSuccess(await consumer.run('vitest', ['run', 'sandbox', '--globals', '--pool=vmThreads', '--maxWorkers=1']));
});

test('parallel workers record tests of one input apart, and pruning removes only what no test needs', async () => {
  await using provider = await startProvider(lookupModel);
  const env = { URL: provider.url };
  const suite = ['run', 'orders', '--globals', '--maxWorkers=2', '--pool=threads'];
  expectSuccess(await consumer.run('vitest', suite, { ...env, TRACESPEC_MODE: 'record' }));
  expect(readdirSync(consumer.path('recordings'))).toHaveLength(4);

  consumer.write({ 'a.orders.test.mjs': ordersSpec('one', 'two') });
  const vitest = join(import.meta.dirname, '../../node_modules/vitest/vitest.mjs');
  const command = [process.execPath, vitest, ...suite, '-t', 'one|four'];
  const pruned = await consumer.run('tracespec', ['recordings', 'recordings', '--prune', '--', ...command], env);
  expect(pruned.stdout).toMatch(/^deleted .*"finds three"$/m);
  expect(pruned.stdout).toContain(
    '4 recordings: 2 used, 1 deleted, 1 kept because tests that did not run may need them.',
  );
  expect([readdirSync(consumer.path('recordings')).length, provider.hits]).toEqual([3, 8]);
});
