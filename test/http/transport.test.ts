import { brotliCompressSync, deflateSync, gzipSync, zstdCompressSync } from 'node:zlib';
import { http, HttpResponse } from 'msw';
import { setupServer } from 'msw/node';
import nock from 'nock';
import OpenAI from 'openai';
import { harness } from 'tracespec';
import * as undici from 'undici';
import { afterAll, afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { openaiChat } from '../../src/formats/index.ts';
import { writeBody, writeEvents } from '../support/formats.ts';
import { startProvider } from '../support/provider.ts';
import { ask, post, sdkAgents, steps, tools, user } from './sdk-agents.ts';

nock.restore();
const nativeFetch = fetch;
const draft = { id: 'r', model: 'gpt-4o', text: 'Hé', toolCalls: [], usage: { inputTokens: 7, outputTokens: 3 } };
const reply = JSON.parse(writeBody(openaiChat, draft));
const stream = writeEvents(openaiChat, { ...draft, toolCalls: [{ id: 't0', name: 'ship', argsText: '{}' }] });
const SSE = { 'content-type': 'text/event-stream' };

const expectOneReply = (run) => expect([run.metrics.steps, run.metrics.inputTokens, run.gaps]).toEqual([1, 7, []]);

afterEach(() => {
  vi.unstubAllGlobals();
  vi.useRealTimers();
});

describe.each([
  ['the global fetch', () => fetch],
  ['a fetch taken earlier', () => nativeFetch],
  ["undici's own fetch", () => undici.fetch],
  ['fetch with a Request', () => (url, init) => fetch(new Request(url, init))],
  [
    'fetch with an agent of its own',
    () => (url, init) => fetch(url, { ...init, dispatcher: new undici.Dispatcher1Wrapper(new undici.Agent()) }),
  ],
])('through %s', (_, sender: any) => {
  const send = (url, init) => sender()(url, init);
  const open = ({ url }, signal?) =>
    send(`${url}/v1/chat/completions`, {
      method: 'POST',
      body: JSON.stringify({ model: 'gpt-4o', messages: [] }),
      signal,
    });

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
    ['zstd', zstdCompressSync],
  ])('a reply in %s is read', async (coding, compress) => {
    const headers = { 'content-encoding': coding };
    await using provider = await startProvider([{ body: compress(JSON.stringify(reply)), headers }]);
    const run = await harness(() => ask(provider, undefined, {}, send)).run('Hi');
    expect(JSON.parse(run.output)).toEqual(reply);
    expectOneReply(run);
  });

  test('the response is as it would have been', async () => {
    await using provider = await startProvider(() => ({ body: JSON.stringify(reply), headers: { date: 'today' } }));
    const look = async () => {
      const response = await open(provider);
      const { url, status, statusText, type, redirected, headers } = response;
      return [
        url,
        status,
        statusText,
        type,
        redirected,
        [...headers],
        await response.clone().text(),
        await response.json(),
      ];
    };
    expect((await harness(look).run('Hi')).output).toEqual(await look());
  });

  test('a stream that the agent abandons keeps its calls, has no usage, and is closed', async () => {
    const { promise: closed, resolve } = Promise.withResolvers();
    await using provider = await startProvider((_request, response) => {
      response.writeHead(200, SSE).on('close', resolve).write(stream.slice(0, -2).join(''));
    });
    const run = await harness(async () => {
      for await (const _chunk of (await open(provider)).body) break;
      await closed;
    }).run('Hi');
    expect(run.toolCalls).toMatchObject([{ name: 'ship', status: 'unfinished' }]);
    expect(run.metrics).toMatchObject({ inputTokens: null, costUsd: null });
    expect(run.gaps.map(({ missing }) => missing)).toEqual(['calls', 'usage']);
  });

  test('a reply is in before its result, although its connection stays open', async () => {
    await using provider = await startProvider(({ conversation }, response) =>
      conversation.length > 0 ? steps[1] : void response.writeHead(200, SSE).write(stream.join('')),
    );
    const run = await harness(async () => {
      await (await open(provider)).body.getReader().read();
      await ask(provider, [{ role: 'tool', tool_call_id: 't0', content: 'sent' }]);
    }).run('Hi');
    expect(run.toolCalls).toMatchObject([{ name: 'ship', result: 'sent', step: 1 }]);
    expect([run.metrics.inputTokens, run.gaps]).toEqual([157, []]);
  });

  test('a request that is given up may still be billed', async () => {
    const controller = new AbortController();
    await using provider = await startProvider(() => controller.abort());
    const run = await harness(() => open(provider, controller.signal).catch(({ name }) => name)).run('Hi');
    expect([run.output, run.attempts[0].status]).toEqual(['AbortError', null]);
    expect(run.gaps.map(({ missing }) => missing)).toEqual(['usage', 'calls']);
  });

  test('a reply that stops the run does not reach the agent, and no later request goes out', async () => {
    await using provider = await startProvider([{ ...steps[0], repeat: Infinity }]);
    const { promise, resolve } = Promise.withResolvers();
    const agent = async () => {
      const first = await ask(provider, undefined, {}, send).catch(() => 'withheld');
      resolve([first, (await open(provider)).status]);
    };
    await harness(agent, { limits: { costUsd: 1e-9 } }).tryRun('Hi');
    expect([await promise, provider.hits]).toEqual([['withheld', 400], 1]);
  });

  test.each([
    ['/v1/messages', { to: '+1555', messages: ['Hello'] }],
    ['/messages?sessionId=1', { jsonrpc: '2.0', method: 'ping' }],
    ['/surveys/7/responses', { input: 'Fine' }],
    ['/api/chat', { text: 'Hello' }],
    ['/orders', { model: 'T-1000' }],
  ])("another service's %s passes untouched, even in a scripted run", async (path, body) => {
    await using service = await startProvider((request) => ({ body: JSON.stringify(request.body) }));
    const run = await harness(async () => [await post(service.url + path, body, send), await ask(service)], {
      script: [{ text: 'Hi' }],
    }).run('Hi');
    expect([run.output[0], service.hits, run.modelCalls.length, run.gaps]).toEqual([JSON.stringify(body), 1, 1, []]);
  });
});

test("undici's request API is seen, and scripted", async () => {
  await using provider = await startProvider([{ body: JSON.stringify(reply) }]);
  const agent = harness(async () => {
    const body = JSON.stringify({ model: 'gpt-4o', messages: [user('Hi')] });
    return (await undici.request(`${provider.url}/v1/chat/completions`, { method: 'POST', body })).body.json();
  });
  expectOneReply(await agent.run('Hi'));
  expectOneReply(await agent.run('Hi', { script: [{ text: 'Hi', usage: draft.usage }] }));
});

test('a global dispatcher that is set later is tapped, even one that queues requests', async () => {
  const before = undici.getGlobalDispatcher();
  onTestFinished(() => undici.setGlobalDispatcher(before));
  undici.setGlobalDispatcher(new undici.Agent({ connections: 1 }));
  await using provider = await startProvider(() => ({ body: JSON.stringify(reply) }));
  const agent = harness(() => post(`${provider.url}/other`, {}).then(() => ask(provider, undefined, {}, nativeFetch)));
  for (const run of await Promise.all([agent.run('a'), agent.run('b'), agent.run('c')])) expectOneReply(run);
  await undici.getGlobalDispatcher().close();
});

test('a stubbed fetch is seen, and stays a mock', async () => {
  vi.stubGlobal(
    'fetch',
    vi.fn(async () => Response.json(reply)),
  );
  const agent = harness(() => ask({ url: 'http://127.0.0.1:9' }));
  expectOneReply(await agent.run('Hi'));
  expectOneReply(await agent.run('Hi'));
  expect(fetch).toHaveBeenCalledTimes(2);
});

test("a stub's error is an attempt before the retry, although the SDK does not read it", async () => {
  const refusal = Response.json(
    { error: { message: 'Slow down' } },
    { status: 429, headers: { 'retry-after-ms': '1' } },
  );
  vi.stubGlobal('fetch', vi.fn().mockResolvedValueOnce(refusal).mockResolvedValueOnce(Response.json(reply)));
  const run = await harness((input) => sdkAgents.chat({ url: 'http://127.0.0.1:9' })(input, { tools })).run('Hi');
  expect(run.attempts).toMatchObject([{ status: 429, message: 'Slow down' }]);
  expectOneReply(run);
});

test('a wrapper around fetch that retries shows each request once', async () => {
  await using provider = await startProvider([{ fault: 500 }, { body: JSON.stringify(reply) }]);
  vi.stubGlobal('fetch', (url, init) => nativeFetch(url, init).then(() => nativeFetch(url, init)));
  const run = await harness(() => ask(provider)).run('Hi');
  expect(run.attempts).toHaveLength(1);
  expectOneReply(run);
});

const unreached = await startProvider([]);
afterAll(unreached.close);

describe.each(['before', 'after'])('with a mock server started %s the taps', (order) => {
  const url = `${unreached.url}/v1`;
  const early = new OpenAI({ baseURL: url, apiKey: 'test', fetch: nativeFetch });
  const request: any = { model: 'gpt-4o', messages: [user('Hi')] };

  async function expectSeen(start, clients) {
    vi.stubGlobal('fetch', nativeFetch);
    if (order === 'after') await harness(() => {}).run('Hi');
    const stop = start();
    try {
      for (const client of clients) {
        expectOneReply(await harness(() => client().chat.completions.create(request)).run('Hi'));
      }
    } finally {
      stop();
    }
  }
  const late = () => new OpenAI({ baseURL: url, apiKey: 'test' });

  test('msw', () =>
    expectSeen(() => {
      const server = setupServer(http.post(`${url}/chat/completions`, () => HttpResponse.json(reply)));
      server.listen();
      return () => server.close();
    }, [late]));

  test('nock', () =>
    expectSeen(() => {
      nock.activate();
      nock(url).post('/chat/completions').times(2).reply(200, reply);
      return () => nock.restore();
    }, [late, () => early]));
});

test('fake timers hold up neither capture nor a script', async () => {
  await using provider = await startProvider(steps);
  vi.useFakeTimers();
  const agent = harness(sdkAgents.chat({ url: provider.url, fetch: nativeFetch }), { tools });
  for (const run of [await agent.run('Hi', { script: steps }), await agent.run('Hi')]) {
    expect(run.metrics.steps).toBe(2);
    expect(run.modelCalls[0].durationMs).toBeGreaterThan(0);
  }
});
