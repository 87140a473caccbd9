import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI from 'openai';
import { harness, instrument } from 'tracespec';
import * as undici from 'undici';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { Endpoints } from '../../src/formats/endpoints.ts';
import { redactText } from '../../src/redact/redactor.ts';
import { readHeaders, rememberCredentials } from '../../src/transport/headers.ts';
import { startProvider } from '../support/provider.ts';
import { ask, post, user } from './sdk-agents.ts';

const script = [{ text: 'Hi', repeat: Infinity }];
const chat = { model: 'gpt-4o', messages: [user('Hi')] };
const startService = () => startProvider(() => ({ body: '{}' }));

afterEach(() => vi.unstubAllEnvs());

test("each of a request's cookies is scrubbed by itself", () => {
  const headers = readHeaders({ Cookie: 'theme=high-contrast-dark; sid=a1b2c3d4e5f6a7b8c9' });
  rememberCredentials(new URL('http://127.0.0.1/'), headers);
  expect(redactText('a1b2c3d4e5f6a7b8c9')).not.toContain('a1b2');
  expect(redactText('high-contrast-dark')).toBe('high-contrast-dark');
});

test.each([
  ['POST', 'https://api.openai.com/v1/chat/completions', 'openai-chat'],
  ['POST', 'https://api.openai.com/v1/embeddings', 'embeddings or reranking'],
  ['GET', 'https://api.anthropic.com/v1/models', "a provider's API"],
  ['POST', 'http://localhost:11434/api/chat', 'ollama'],
  ['POST', 'https://api.openai.com/v1/traces/ingest', undefined],
  ['POST', 'https://shop.test/v1/chat/completions', undefined],
])('whatever its body, %s %s is %s', (method, address, name) => {
  expect(new Endpoints().apiOf({ method, url: new URL(address), headers: {} }, {})?.name).toBe(name);
});

/** `pieces` is how many writes the body takes, each in a later turn. */
const byHttp =
  (pieces = 1, isSized = false) =>
  async (url, { body = '', ...init }) => {
    const request = httpRequest(url, init);
    const responded = once(request, 'response');
    responded.catch(() => {});
    if (isSized) request.setHeader('content-length', body.length);
    const size = Math.ceil(body.length / pieces);
    for (let at = 0; at < body.length; at += size) {
      request.write(body.slice(at, at + size));
      await sleep(2);
    }
    request.end();
    const [response] = await responded;
    return { text: () => text(response) };
  };

const earlyFetch = fetch;
const tapped: [string, any][] = [
  ['fetch', (url, init) => fetch(url, init)],
  ['a fetch taken earlier', earlyFetch],
  ['fetch with a Request', (url, init) => fetch(new Request(url, init))],
];
const untapped: [string, any][] = [
  ['node:http', byHttp()],
  ['node:http in pieces', byHttp(3)],
  ['node:http in pieces of a stated length', byHttp(3, true)],
  ['its own undici Agent', (url, init) => undici.fetch(url, { ...init, dispatcher: new undici.Agent() })],
  [
    "undici's request",
    async (url, init) => (await undici.request(url, { ...init, dispatcher: new undici.Agent() })).body,
  ],
];

describe.each([...tapped, ...untapped])('through %s', (_, send) => {
  test("a request to the agent's own service passes, whatever its path and user agent", async () => {
    await using service = await startService();
    const requests: [string, object][] = [
      ['/v1/chat/completions', { taskId: 1 }],
      ['/v1/completions', { taskId: 1 }],
      ['/v1/moderations', { postId: 1 }],
      ['/v1/responses', { model: 'Golf', rating: 5 }],
      ['/v1/messages', { model: 'Golf', messages: ['Hello'] }],
      ['/cars/videos', { model: 'Golf' }],
      ['/model/fraud/invoke', { features: [1] }],
      ['/api/chat', { messages: [user('Hi')] }],
    ];
    const headers = { 'user-agent': 'OpenAI/JS 6.0' };
    const agent = async () => {
      await ask({ url: 'http://127.0.0.1:9' });
      await (await send(`${service.url}/v1/conversations/7`, { headers })).text();
      for (const [path, body] of requests) {
        await (await send(service.url + path, { method: 'POST', headers, body: JSON.stringify(body) })).text();
      }
    };
    const run = await harness(agent, { script }).run('Hi');
    expect([run.gaps, run.modelCalls.length]).toEqual([[], 1]);
    expect(service.requests.map(({ body }) => body)).toEqual(['', ...requests.map(([, body]) => body)]);
  });

  test.each([
    ['/llm/invoke', chat],
    ['/v1/embeddings', { model: 'text-embedding-3-small', input: 'a' }],
    ['/api/chat', { model: 'llama3', messages: [user('Hi')] }],
    ['/model/amazon.nova/converse', { messages: [] }],
    ['/model/claude/invoke', { anthropic_version: 'bedrock-2023-05-31', messages: [] }],
    ['/v3/ai/language-model', { prompt: [] }],
  ])('no server gets a model request to %s from a scripted run', async (path, body) => {
    await using provider = await startService();
    let sent!: Promise<unknown>;
    const run = await harness(() => (sent = post(provider.url + path, body, send).catch(() => {})), { script }).tryRun(
      'Hi',
    );
    await sent;
    expect(provider.hits).toBe(0);
    expect(run.error?.message ?? `answered ${run.modelCalls.length}`).toMatch(/cannot (script|answer)|^answered 1/);
  });

  test('`ignore` lets a request go that looks like a model call', async () => {
    await using log = await startService();
    const agent = () => ask({ url: 'http://127.0.0.1:9' }).then(() => post(`${log.url}/audit/7?v=1`, chat, send));
    for (const ignore of [[`${log.url}/audit`], [/\/audit\/\d$/g]]) {
      const run = await harness(agent, { script, ignore }).run('Hi');
      expect([run.output, run.modelCalls.length, run.gaps]).toEqual(['{}', 1, []]);
    }
    await harness(agent, { script, ignore: [`${log.url}/aud`] }).tryRun('Hi');
    expect(log.hits).toBe(2);
  });
});

test.each([
  ['choices', chat],
  ['content', { ...chat, system: 'Be brief.', max_tokens: 9 }],
  ['output', { model: 'gpt-4o', input: 'Hi' }],
  ['candidates', { contents: [{ parts: [{ text: 'Hi' }] }] }],
])("at a gateway's own path, the body's shape gives a reply with `%s`", async (field, body) => {
  const run = await harness(() => post('http://127.0.0.1:9/llm', body), { script }).run('Hi');
  expect(JSON.parse(run.output)).toHaveProperty(field);
  expect(run.messages.at(-1)!.text).toBe('Hi');
});

test('a live request that only looks like a model call names the remedy', async () => {
  await using log = await startService();
  const run = await harness(() => post(`${log.url}/audit`, chat)).run('Hi');
  expect(run.gaps[0].reason).toContain('If that address is no model, list it in the option `ignore`.');
});

describe("the SDKs' other requests to a proxy", () => {
  const file = new File(['a'], 'a.png');
  const clients = (url) => ({
    openai: new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test', maxRetries: 0 }),
    anthropic: new Anthropic({ baseURL: url, apiKey: 'test', maxRetries: 0 }),
    google: new GoogleGenAI({ apiKey: 'test', httpOptions: { baseUrl: url } }),
  });
  const model = 'any';

  test.each<(sdks: any) => Promise<unknown>>([
    ({ openai }) => openai.embeddings.create({ model, input: 'a' }),
    ({ openai }) => openai.completions.create({ model, prompt: 'a' }),
    ({ openai }) => openai.moderations.create({ input: 'a' }),
    ({ openai }) => openai.images.generate({ prompt: 'a' }),
    ({ openai }) => openai.images.edit({ prompt: 'a', image: file }),
    ({ openai }) => openai.audio.transcriptions.create({ model, file }),
    ({ openai }) => openai.audio.speech.create({ model, input: 'a', voice: 'alloy' }),
    ({ openai }) => openai.batches.create({ input_file_id: 'f', endpoint: '/v1/responses', completion_window: '24h' }),
    ({ openai }) => openai.responses.retrieve('resp_1'),
    ({ anthropic }) => anthropic.messages.countTokens(chat),
    ({ anthropic }) => anthropic.messages.batches.create({ requests: [] }),
    ({ google }) => google.models.embedContent({ model, contents: 'a' }),
    ({ google }) => google.models.countTokens({ model, contents: 'a' }),
  ])('stay in a scripted run: %s', async (request) => {
    await using proxy = await startService();
    const run = await harness(() => request(clients(proxy.url)), { script }).tryRun('Hi');
    expect([run.error?.message, proxy.hits]).toEqual([expect.stringContaining('A script cannot answer'), 0]);
  });

  test("that have no model's shape are the provider's once its base URL is known", async () => {
    await using proxy = await startService();
    const create = () => clients(proxy.url).openai.conversations.create();
    const outcomeOf = async (agent, options?) => (await harness(agent, { script, ...options }).tryRun('Hi')).status;

    expect(await outcomeOf(() => ask(proxy).then(create))).toBe('failed');
    expect(await outcomeOf(create, { endpoints: [{ url: `${proxy.url}/v1` }] })).toBe('failed');
    vi.stubEnv('OPENAI_BASE_URL', `${proxy.url}/v1`);
    expect(await outcomeOf(create)).toBe('failed');
    expect(proxy.hits).toBe(0);
  });

  test("do not include the gateway's other services", async () => {
    await using gateway = await startService();
    const paths = ['/v1/orders', '/v1/cars/videos', '/api/chat', '/v1/messages'];
    const agent = async () => {
      await ask(gateway);
      for (const path of paths) await post(gateway.url + path, { model: 'Golf' });
    };
    expect([(await harness(agent, { script }).run('Hi')).gaps, gateway.hits]).toEqual([[], paths.length]);
  });
});

test('a retry with the same buffer is stopped too', async () => {
  await using provider = await startService();
  const options = { method: 'POST', body: Buffer.from(JSON.stringify(chat)), dispatcher: new undici.Agent() };
  const send = () => undici.request(`${provider.url}/v1/chat/completions`, options);
  let sent!: Promise<unknown>;
  await harness(() => (sent = Promise.allSettled([send(), send()])), { script }).tryRun('Hi');
  await sent;
  expect(provider.hits).toBe(0);
});

test('an upload that streams is not held up', async () => {
  await using service = await startService();
  const { promise: connected, resolve } = Promise.withResolvers();
  service.server.on('request', resolve);
  async function* lines() {
    yield Buffer.from('{"n":1}\n');
    await connected;
    yield Buffer.from('{"n":2}\n');
  }
  const init: any = { method: 'POST', headers: { 'content-type': 'application/x-ndjson' }, duplex: 'half' };
  await harness(async () => (await fetch(`${service.url}/events`, { ...init, body: lines() })).text()).run('Hi');
  expect(service.requests[0].body).toBe('{"n":1}\n{"n":2}\n');
});

test('`endpoints` names the format of a request that does not show it', async () => {
  const endpoints = [{ url: 'http://127.0.0.1:9/ask', format: 'anthropic' }];
  const run = await harness(() => post('http://127.0.0.1:9/ask', { messages: [user('Hi')] }), { endpoints }).run('Hi', {
    script,
  });
  expect(JSON.parse(run.output)).toMatchObject({ type: 'message' });
});

test('options that cannot be meant are refused', async () => {
  const messageOf = (options) =>
    Promise.try(() => harness(() => {}, options).run('Hi')).catch(({ message }) => message);
  const wrong: any[] = [
    { ignore: 'http://127.0.0.1' },
    { ignore: ['localhost:3000'] },
    { formats: [{ name: 'acme' }] },
    { endpoints: [{ format: 'gemini' }] },
    { endpoints: [{ url: /x/, formats: [] }] },
    { endpoints: [{ url: /x/, format: 'openai-chats' }] },
  ];
  for (const options of wrong) expect(() => instrument(() => {}, options)).toThrow(await messageOf(options));
  expect((await Promise.all(wrong.map(messageOf))).join('\n')).toMatchInlineSnapshot(`
    "ignore must be a list, but is "http://127.0.0.1".
    ignore[0] must be a URL such as "https://example.com/v1", or a RegExp, but is "localhost:3000".
    formats[0] must be made by defineFormat, but is { name: "acme" }.
    endpoints[0].url must be a URL such as "https://example.com/v1", or a RegExp, but is undefined.
    endpoints[0] has no option "formats". Did you mean "format"? It takes: url, format.
    \`endpoints\` names the format "openai-chats", which is not known. Did you mean "openai-chat"? Give one of ai-gateway, bedrock-converse, bedrock-anthropic, ollama, cohere, gemini-interactions, anthropic, openai-chat, openai-responses, gemini, or a format from defineFormat."
  `);
});
