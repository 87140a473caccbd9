// Ways in which the SDKs are really used. Each is captured, then replayed with the provider silent.
import { setTimeout as sleep } from 'node:timers/promises';
import Anthropic from '@anthropic-ai/sdk';
import { GoogleGenAI } from '@google/genai';
import OpenAI, { AzureOpenAI } from 'openai';
import { harness } from 'tracespec';
import * as undici from 'undici';
import { describe, expect, test } from 'vitest';
import { openaiChat } from '../../src/formats/index.ts';
import { lookupModel, replayable, scratchFolder, setMode } from '../recording/scratch.ts';
import { writeEvents } from '../support/formats.ts';
import { startProvider } from '../support/provider.ts';
import { post, sdkAgents, tools, user } from './sdk-agents.ts';

const nativeFetch = fetch;
const apiKey = 'a-key-of-some-length';
const schema = { type: 'object', properties: { id: { type: 'string' } } } as const;
const { find_order } = tools;
const SSE = { 'content-type': 'text/event-stream' };

async function recordAndReplay(answers, agentAt) {
  const { folder, texts } = scratchFolder();
  await using provider = await startProvider(answers);
  const agent = harness(() => agentAt(provider.url), { recording: folder });
  const live = await agent.run('Hi');
  const { hits } = provider;
  setMode('replay');
  const replayed = await agent.run('Hi');
  expect([replayed.source, provider.hits]).toEqual(['replayed', hits]);
  expect(texts().join()).not.toContain(apiKey);
  return { live, replayed };
}

const chatWith = (options) => (url) => sdkAgents.chat({ url, apiKey, ...options })('Hi', { tools });

const runTools = (client, stream) =>
  client.chat.completions
    .runTools({
      model: 'gpt-4o',
      stream,
      messages: [user('Hi')],
      tools: [
        {
          type: 'function',
          function: { name: 'find_order', function: find_order, parse: JSON.parse, parameters: schema },
        },
      ],
    })
    .finalContent();

const toolRunner = (stream) => async (baseURL) => {
  const tool = { name: 'find_order', input_schema: schema, parse: (args) => args };
  const request: any = {
    model: 'claude-haiku-4-5',
    max_tokens: 100,
    stream,
    messages: [user('Hi')],
    tools: [{ ...tool, run: (args) => JSON.stringify(find_order(args)) }],
  };
  const runner = new Anthropic({ baseURL, authToken: apiKey }).beta.messages.toolRunner(request);
  return ((await runner.runUntilDone()).content[0] as any).text;
};

const geminiChat = (options, stream) => async (baseUrl) => {
  const tool = {
    tool: async () => ({ functionDeclarations: [{ name: 'find_order', parametersJsonSchema: schema }] }),
    callTool: async (calls) =>
      calls.map(({ id, name, args }) => ({ functionResponse: { id, name, response: find_order(args) } })),
  };
  const { chats } = new GoogleGenAI({ apiKey, httpOptions: { baseUrl }, ...options });
  const chat = chats.create({ model: 'gemini-2.5-flash', config: { tools: [tool] } });
  if (!stream) return (await chat.sendMessage({ message: 'Hi' })).text;
  return (await Array.fromAsync(await chat.sendMessageStream({ message: 'Hi' }))).at(-1)!.text;
};

async function claudeOnVertex(url) {
  const address = `${url}/v1/projects/p/locations/l/publishers/anthropic/models/claude-haiku-4-5@20251001:rawPredict`;
  const send = async (messages) => JSON.parse(await post(address, { anthropic_version: 'vertex', messages })).content;
  const [call] = await send([user('Hi')]);
  const result = { type: 'tool_result', tool_use_id: call.id, content: JSON.stringify(find_order(call.input)) };
  return (await send([user('Hi'), { role: 'assistant', content: [call] }, user([result])]))[0].text;
}

const azure = (endpoint) => new AzureOpenAI({ endpoint, apiKey, apiVersion: '2024-10-21', deployment: 'prod' });

test.each<[string, (url: string) => unknown]>([
  ['runTools', (url) => runTools(new OpenAI({ baseURL: `${url}/v1`, apiKey }), false)],
  ['runTools, streamed', (url) => runTools(new OpenAI({ baseURL: `${url}/v1`, apiKey }), true)],
  ['runTools on Azure', (url) => runTools(azure(url), true)],
  ["Azure's Responses", (url) => sdkAgents.responses({ url: `${url}/openai`, apiKey, stream: true })('Hi', { tools })],
  ["a gateway's path and query", (url) => chatWith({ defaultQuery: { 'api-key': apiKey } })(`${url}/api`)],
  ["Anthropic's toolRunner", toolRunner(false)],
  ["Anthropic's toolRunner, streamed", toolRunner(true)],
  ['Claude on Vertex AI', claudeOnVertex],
  ["Gemini's automatic calls", geminiChat({}, false)],
  ["Gemini's automatic calls, streamed", geminiChat({}, true)],
  ['Gemini on Vertex AI', geminiChat({ vertexai: true }, true)],
  [
    'a fetch that logs a copy of each response',
    chatWith({
      stream: true,
      fetch: async (url, init) => {
        const response = await fetch(url, init);
        await response.clone().text();
        return response;
      },
    }),
  ],
  [
    'a fetch that sends the body as a stream',
    chatWith({ fetch: (url, init) => fetch(url, { ...init, body: new Blob([init.body]).stream(), duplex: 'half' }) }),
  ],
  [
    'a fetch that sends a Blob through an agent of its own',
    chatWith({
      fetch: (url, init) =>
        fetch(url, {
          ...init,
          body: new Blob([init.body]),
          dispatcher: new undici.Dispatcher1Wrapper(new undici.Agent()),
        }),
    }),
  ],
  ['a fetch that takes a URL and Headers', chatWith({ fetch: (url, init) => nativeFetch(new URL(url), init) })],
])('a tool loop through %s', async (_, agentAt) => {
  const { live, replayed } = await recordAndReplay(lookupModel, agentAt);
  expect(JSON.parse(live.output)).toEqual({ id: '1042', total: 42 });
  expect(live.toolCalls).toMatchObject([{ name: 'find_order', status: 'ok', result: { total: 42 } }]);
  expect([live.metrics.inputTokens, live.gaps]).toEqual([200, []]);
  expect(live.metrics.costUsd).toBeGreaterThan(0);
  expect(replayable(replayed)).toEqual(replayable(live));
});

const draft = { id: 'r', model: 'gpt-4o', text: 'Hello', toolCalls: [], usage: { inputTokens: 7, outputTokens: 3 } };
const events = writeEvents(openaiChat, draft);
const request = { model: 'gpt-4o', messages: [user('Hi')] } as any;

describe.each([
  ['before', nativeFetch],
  ['after', undefined],
])('with a client built %s the first run', (_, fetch) => {
  const completions = (url, options = {}) =>
    new OpenAI({ baseURL: `${url}/v1`, apiKey, fetch, ...options }).chat.completions;
  const textOf = async (stream) =>
    (await Array.fromAsync<any>(stream)).map((chunk) => chunk.choices[0].delta.content ?? '').join('');

  test("a stream with OpenRouter's comments, read twice", async () => {
    const body = `: OPENROUTER PROCESSING\n\n${events.join(': OPENROUTER PROCESSING\n\n')}`;
    const { live, replayed } = await recordAndReplay([{ body, contentType: SSE['content-type'] }], async (url) => {
      const stream: any = await completions(url).create({ ...request, stream: true });
      return Promise.all(stream.tee().map(textOf));
    });
    expect([live.output, live.metrics.inputTokens]).toEqual([['Hello', 'Hello'], 7]);
    expect(replayable(replayed)).toEqual(replayable(live));
  });

  test('a request that timed out and was retried is as unsure of its cost on replay', async () => {
    let asked = 0;
    const { live, replayed } = await recordAndReplay(
      () => (++asked > 1 ? { text: 'Hello' } : undefined),
      (url) => completions(url, { timeout: 300 }).create(request),
    );
    for (const run of [live, replayed]) expect(() => expect(run).toCostLessThan(1)).toThrow('may be billed');
  });

  test('the slower of two requests is given up', async () => {
    const { live, replayed } = await recordAndReplay(
      ({ model }) => (model === 'gpt-4o' ? sleep(30, { text: 'Hello' }) : undefined),
      async (url) => {
        const controller = new AbortController();
        const asking = ['gpt-4o', 'o3'].map((model) =>
          completions(url).create({ ...request, model }, { signal: controller.signal }),
        );
        const { model } = await Promise.race(asking);
        controller.abort();
        await Promise.allSettled(asking);
        return model;
      },
    );
    expect([live.output, replayed.output]).toEqual(['gpt-4o', 'gpt-4o']);
    expect(replayed.gaps).toEqual(live.gaps);
  });

  test('a stream that stalls until the agent aborts it', async () => {
    const { live, replayed } = await recordAndReplay(
      (_request, response) => void response.writeHead(200, SSE).write(events.slice(0, 2).join('')),
      async (url) => {
        const stream = completions(url).stream(request);
        stream.on('content', () => setTimeout(() => stream.abort(), 20));
        return stream.finalContent().catch((error) => error.constructor.name);
      },
    );
    expect([live.output, replayed.output]).toEqual(['APIUserAbortError', 'APIUserAbortError']);
    expect(replayed.metrics.costUsd).toBeNull();
  });

  test('a connection that is lost before a retry', async () => {
    let asked = 0;
    const { live, replayed } = await recordAndReplay(
      (_request, response) => (++asked > 1 ? { text: 'Hello' } : void response.destroy()),
      async (url) => {
        const send = () => completions(url, { maxRetries: 0 }).create(request);
        return (await send().catch(send)).choices[0].message.content;
      },
    );
    expect([live.output, replayed.output, live.attempts.length]).toEqual(['Hello', 'Hello', 1]);
    expect(replayed.metrics).toEqual(live.metrics);
  });
});

test('a replay cuts a stalled stream that the agent no longer aborts', async () => {
  let isPatient = false;
  const { replayed } = await recordAndReplay(
    (_request, response) => void response.writeHead(200, SSE).write(events[0]),
    async (url) => {
      const controller = new AbortController();
      const body = JSON.stringify(request);
      const response = await fetch(`${url}/v1/chat/completions`, { method: 'POST', body, signal: controller.signal });
      if (!isPatient) controller.abort();
      isPatient = true;
      return response.text().catch((error) => error.message);
    },
  );
  expect(replayed.output).toBe('terminated');
});

test('concurrent runs record and replay apart, also where they share an input', async () => {
  const { folder, paths } = scratchFolder();
  await using provider = await startProvider(async (asked) => (await sleep(provider.hits % 7), lookupModel(asked)));
  const agent = harness(sdkAgents.chat(provider), { tools, recording: folder });
  const runAll = () => Promise.all(Array.from({ length: 40 }, (_, index) => agent.run(`Order ${index % 10}`)));
  const live = await runAll();
  setMode('replay');
  expect((await runAll()).map(replayable)).toEqual(live.map(replayable));
  expect([paths().length, provider.hits]).toEqual([40, 80]);
});
