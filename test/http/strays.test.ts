// Calls that belong to no run, made while a run is open.
import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { tool as langChainTool } from '@langchain/core/tools';
import { createOpenAI } from '@ai-sdk/openai';
import { generateText, tool } from 'ai';
import * as fc from 'fast-check';
import { bind, harness, instrument, traceTools } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket as Ws, WebSocketServer } from 'ws';
import { z } from 'zod';
import { startProvider } from '../support/provider.ts';
import { ask } from './sdk-agents.ts';

const script = [{ text: 'Scripted' }];

/** Its jobs run in the context in which it was made. */
function createQueue() {
  const jobs: (() => void)[] = [];
  const timer = setInterval(() => jobs.shift()?.(), 1);
  onTestFinished(() => clearInterval(timer));
  return (job) => new Promise((resolve) => jobs.push(() => resolve(Promise.resolve().then(job).catch(String))));
}

const byHttp = ({ url }) =>
  once(httpRequest(`${url}/v1/chat/completions`, { method: 'POST' }).end('{"model":"m","messages":[]}'), 'response');

describe.each([
  ['fetch', (provider) => ask(provider)],
  ['node:http', (provider) => byHttp(provider).then(([response]) => void response.resume())],
  ['an instrumented agent', instrument((provider) => ask(provider))],
])('a model request from a queue, through %s', (_, send) => {
  test('is refused under a script, is a gap in a live run, and joins the run with `bind`', async () => {
    await using provider = await startProvider([{ text: 'Live' }]);
    const enqueue = createQueue();
    const agent = harness(() => enqueue(() => send(provider)));
    await expect(agent.run('Hi', { script })).rejects.toThrow(/a model call came from outside the run.*`bind`/);
    const bound = await harness(() => enqueue(bind(() => send(provider)))).run('Hi', { script });
    expect([bound.metrics.steps, provider.hits]).toEqual([1, 0]);

    const live = await agent.run('Hi');
    expect([live.gaps.map(({ missing }) => missing), provider.hits]).toEqual([['calls', 'usage'], 1]);
  });
});

test.each([
  ['a wrapped tool', (body) => traceTools({ pay: body }).pay],
  [
    "LangChain's tool",
    (body) => {
      const pay = langChainTool(body, { name: 'pay', schema: z.object({}) });
      return () => pay.invoke({});
    },
  ],
])('%s in a queue does not run beside a double, and is a gap in a live run', async (_, define) => {
  const body = vi.fn(async () => 'paid');
  const [pay, enqueue] = [define(body), createQueue()];
  const agent = harness(() => enqueue(() => pay({})));
  await expect(agent.run('Hi', { script })).rejects.toThrow('a call of pay came from outside the run');
  expect(body).not.toHaveBeenCalled();

  const live = await agent.run('Hi');
  expect(live.output).toBe('paid');
  expect(() => expect(live).not.toHaveCalledTool('pay')).toThrow(/Cannot tell.*outside the run/s);
});

test("the AI SDK's tool in a queue does not run beside a stub", async () => {
  await using provider = await startProvider([{ toolCalls: [{ name: 'pay', args: {} }] }]);
  const [execute, enqueue] = [vi.fn(async () => 'paid'), createQueue()];
  const model = createOpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test' }).chat('gpt-4o');
  const job = () => generateText({ model, prompt: 'Hi', tools: { pay: tool({ inputSchema: z.object({}), execute }) } });
  await expect(harness(() => enqueue(job)).run('Hi', { stubs: { pay: 'stub' } })).rejects.toThrow('outside the run');
  expect(execute).not.toHaveBeenCalled();
});

test('work that swallows the refusal is refused again', async () => {
  await using provider = await startProvider(script);
  const [{ pay }, enqueue] = [traceTools({ pay: async () => {} }), createQueue()];
  const job = () =>
    pay()
      .catch(() => sleep(20))
      .then(() => ask(provider));
  await expect(harness(() => enqueue(job)).run('Hi', { script })).rejects.toThrow('a call of pay');
  await sleep(40);
  expect(provider.hits).toBe(0);
});

test('a queue that an earlier run started fails the run that uses it', async () => {
  const { pay } = traceTools({ pay: vi.fn(async () => {}) });
  let enqueue;
  await harness(() => ((enqueue = createQueue()), Promise.reject(new Error('No')))).tryRun('Hi');
  await expect(harness(() => enqueue(pay)).run('Hi', { stubs: { pay: 1 } })).rejects.toThrow('`bind`');
});

test('a queue that the first attempt of a search started ends that search', async () => {
  await using provider = await startProvider([]);
  let enqueue;
  const agent = harness(() => (enqueue ??= createQueue())(() => ask(provider)));
  await expect(checkAgent(agent, { input: 'Hi', script: modelScripts(['pay']), seed: 1 })).rejects.toThrow('`bind`');
  expect(provider.hits).toBe(0);
});

test("a sink's requests are no stray calls", async () => {
  await using provider = await startProvider([{ text: 'Summary' }]);
  let summary;
  const slow = harness(() => sleep(30).then(() => summary)).run('Hi', { script: [] });
  await harness(() => {}, { sinks: [{ onTrace: () => void (summary = ask(provider)) }] }).run('Hi');
  expect((await slow).output).toContain('Summary');
});

describe.concurrent('concurrent tests', () => {
  const { look } = traceTools({ look: async () => 'real' });
  const [opened, called] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  test('one has a run open', async () => {
    const run = await harness(() => (opened.resolve(), called.promise)).run('Hi', { script: [] });
    expect(run.gaps).toEqual([]);
  });
  test('while the other calls a tool itself', async () => {
    await opened.promise;
    expect(await look().finally(called.resolve)).toBe('real');
  });
});

test.each([
  ['one input', 'Hi'],
  ['drawn inputs', fc.string()],
])('a search with %s stops at its first attempt that captures nothing', async (_, input) => {
  await using remote = await startProvider(() => ({ body: '{}' }));
  const agent = harness(async () => (await fetch(`${remote.url}/chat`)).text());
  await expect(checkAgent(agent, { input, script: modelScripts(['pay']) })).rejects.toThrow('stopped at once');
  expect(remote.hits).toBe(1);
});

describe.each([
  ['ws', Ws],
  ['the global WebSocket', WebSocket],
])('a socket from %s', (_, Client: any) => {
  async function open(path) {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    const received: string[] = [];
    server.on('connection', (peer) =>
      peer.on('message', (data) => peer.send(String(received.push((data as Buffer).toString())))),
    );
    await once(server, 'listening');
    const url = `ws://127.0.0.1:${(server.address() as any).port}${path}`;
    const socket = new Client(url);
    await once(socket, 'open');
    onTestFinished(() => (socket.close(), server.close()));
    return {
      url,
      received,
      agent: harness((text: string) => (socket.send(text), once(socket, 'message').then(() => {}))),
    };
  }

  test('that is older than the run sends nothing to a model under a script, and is a gap in a live run', async () => {
    const { agent, received } = await open('/v1/responses');
    await expect(agent.run('scripted', { script })).rejects.toThrow('went through a WebSocket');
    expect((await agent.run('live')).gaps.map(({ missing }) => missing)).toEqual(['calls', 'usage']);
    expect(received).toEqual(['live']);
  });

  test('is not opened to a model under a script', async () => {
    const { url } = await open('/v1/responses');
    const agent = harness(() => once(new Client(url), 'open'));
    await expect(agent.run('Hi', { script })).rejects.toThrow('went through a WebSocket');
  });

  test('to anything else is left alone', async () => {
    const { agent, received } = await open('/updates');
    expect([(await agent.run('Hi', { script: [] })).gaps, received]).toEqual([[], ['Hi']]);
  });
});
