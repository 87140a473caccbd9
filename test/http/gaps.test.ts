import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import * as fc from 'fast-check';
import { harness } from 'tracespec';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { currentScope } from '../../src/runtime/scope.ts';
import { formatFor, writeBody } from '../support/formats.ts';
import { startProvider } from '../support/provider.ts';
import { ask, post, steps } from './sdk-agents.ts';

const gapsOf = (run) => run.gaps.map(({ missing, reason }) => `${missing}: ${reason.replace(/:\d+/, '')}`).join('\n');

afterEach(() => vi.unstubAllGlobals());

test("a model's WebSocket is a gap", async () => {
  await using provider = await startProvider([{ status: 426, body: '' }]);
  const headers = { upgrade: 'websocket' };
  const run = await harness(() =>
    once(httpRequest(`${provider.url}/v1/responses`, { headers }).end(), 'response').then(() => {}),
  ).run('Hi');
  expect(gapsOf(run)).toMatch(/^calls: .*WebSocket/);
});

test('an API that cannot be read says what it hides', async () => {
  await using provider = await startProvider(({ format }) => (format ? steps[1] : { body: '{}' }));
  const paths = ['/v1/chat', '/model/llama/invoke', '/v1/completions', '/v1/embeddings'];
  const run = await harness(async () => {
    for (const path of paths) await post(provider.url + path, { model: 'any', messages: [], prompt: '', input: '' });
  }).run('Hi');
  expect(gapsOf(run)).toMatchInlineSnapshot(`
    "calls: a request to http://127.0.0.1/v1/chat is in an API that tracespec cannot read (version 1 of Cohere's API).
    usage: a request to http://127.0.0.1/v1/chat is in an API that tracespec cannot read (version 1 of Cohere's API).
    calls: a request to http://127.0.0.1/model/llama/invoke is in an API that tracespec cannot read (InvokeModel on Amazon Bedrock, for a model other than Anthropic's).
    usage: a request to http://127.0.0.1/model/llama/invoke is in an API that tracespec cannot read (InvokeModel on Amazon Bedrock, for a model other than Anthropic's).
    calls: a request to http://127.0.0.1/v1/completions is in an API that tracespec cannot read (legacy completions).
    usage: a request to http://127.0.0.1/v1/completions is in an API that tracespec cannot read (legacy completions).
    usage: a request to http://127.0.0.1/v1/embeddings is in an API that tracespec cannot read (embeddings or reranking)."
  `);
});

test('embeddings leave the calls known, but not the cost', async () => {
  await using provider = await startProvider([{ body: '{}' }, steps[1]]);
  const run = await harness(() => post(`${provider.url}/v1/embeddings`, { input: 'a' }).then(() => ask(provider))).run(
    'Hi',
  );
  expect(run).not.toHaveCalledTool('refund');
  expect(() => expect(run).toCostLessThan(1)).toThrow(/Cannot tell.*embeddings/s);
});

test('a request or a reply that cannot be read is a gap', async () => {
  await using provider = await startProvider([{ body: '{}' }, { body: '<html>Sign in</html>' }]);
  const run = await harness(() => ask(provider, 7 as any).then(() => ask(provider))).run('Hi');
  expect(gapsOf(run)).toMatchInlineSnapshot(`
    "calls: a request to http://127.0.0.1/v1/chat/completions could not be read: \`messages\` should be a list, but is 7.
    usage: a request to http://127.0.0.1/v1/chat/completions could not be read: \`messages\` should be a list, but is 7.
    calls: a reply from http://127.0.0.1/v1/chat/completions could not be read to its end: the reply is neither JSON nor an event stream: "<html>Sign in</html>"
    usage: a reply from http://127.0.0.1/v1/chat/completions could not be read to its end: the reply is neither JSON nor an event stream: "<html>Sign in</html>""
  `);
});

test('a request that the agent does not wait for is a gap', async () => {
  await using provider = await startProvider(() => {});
  const run = await harness(() => void ask(provider).catch(() => {})).run('Hi');
  expect(gapsOf(run)).toContain('usage: the run ended while a model request was under way');
});

test('a gate that throws stops the run before the provider is reached', async () => {
  await using provider = await startProvider(steps);
  const run = await harness(() => {
    currentScope()!.run.on('liveRequest', () => expect.fail('over budget'));
    return ask(provider);
  }).tryRun('Hi');
  expect([run.error!.message, provider.hits]).toEqual(['over budget', 0]);
});

test('a reply cut anywhere gives the right usage or none, and never disturbs the agent', async () => {
  const paths = ['/v1/chat/completions', '/v1/responses', '/v1/messages', '/v1/models/m:streamGenerateContent'];
  const usage = { inputTokens: 400, outputTokens: 70 };
  const draft = { id: 'r', model: 'm', text: 'Hi', toolCalls: [{ id: 't', name: 'ship', argsText: '{"a":1}' }], usage };
  const property = fc.asyncProperty(fc.nat(3), fc.boolean(), fc.nat(100), async (index, isStreamed, percent) => {
    const whole = writeBody(formatFor('POST', paths[index]), draft, isStreamed);
    const body = whole.slice(0, (whole.length * percent) / 100);
    vi.stubGlobal('fetch', async () => new Response(body));
    const request = { model: 'm', messages: [], input: [], contents: [] };
    const run = await harness(() => post(`http://127.0.0.1:9${paths[index]}`, request)).run('Hi');

    expect(run.output).toBe(body);
    if (run.gaps.length > 0) expect([run.metrics.outputTokens, percent < 100]).toEqual([null, true]);
    else expect([run.metrics.outputTokens, run.toolCalls[0].args]).toEqual([70, { a: 1 }]);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

test('a finished run is not kept alive by the connection that it opened', async () => {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc');
  await using provider = await startProvider([{ ...steps[1], repeat: Infinity }]);
  const runs: WeakRef<object>[] = [];
  const agent = harness(() => (runs.push(new WeakRef(currentScope()!.run)), ask(provider)));
  await Promise.all(Array.from({ length: 20 }, () => agent.run('Hi').then(() => {})));
  await vi.waitFor(
    () => {
      collectGarbage();
      expect(runs.filter((run) => run.deref()).length).toBeLessThanOrEqual(1);
    },
    { timeout: 3000 },
  );
});

describe('a reply with several choices', () => {
  const pay = { tool_calls: [{ index: 0, id: 'a', type: 'function', function: { name: 'pay', arguments: '{}' } }] };
  const choices = (key, second) => ({
    choices: [{ content: 'No' }, second].map((said, index) => ({ index, finish_reason: 'stop', [key]: said })),
  });
  const candidates = (second) => ({
    candidates: [{ text: 'No' }, second].map((part, index) => ({
      index,
      finishReason: 'STOP',
      content: { parts: [part] },
    })),
  });
  const json = (body) => ({ body: JSON.stringify(body) });
  const events = (chunk) => ({ contentType: 'text/event-stream', body: `data: ${JSON.stringify(chunk)}\n\n` });
  const chat = ['chat/completions', { model: 'gpt-4o', messages: [] }] as const;
  const gemini = ['models/gemini-2.5-flash:generateContent', { contents: [] }] as const;

  test.each([
    [...chat, json(choices('message', pay)), ['calls']],
    [...chat, events(choices('delta', pay)), ['calls']],
    [...chat, json(choices('message', { content: 'Yes' })), []],
    [...gemini, json(candidates({ functionCall: { name: 'pay' } })), ['calls']],
    [...gemini, json(candidates({ text: 'Yes' })), []],
  ])('hides calls only where a later one has some: %s, case %#', async (path, request, reply, missing) => {
    await using provider = await startProvider([reply]);
    const run = await harness(() => post(`${provider.url}/v1/${path}`, request)).run('Hi');
    expect([run.metrics.steps, run.gaps.map((gap) => gap.missing)]).toEqual([1, missing]);
  });
});
