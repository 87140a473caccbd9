import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { ChatOpenAI } from '@langchain/openai';
import { Agent as MastraAgent } from '@mastra/core/agent';
import { noopLogger } from '@mastra/core/logger';
import { Agent, OpenAIResponsesModel, Runner, tool as openaiTool } from '@openai/agents';
import { stepCountIs, streamObject, streamText, tool } from 'ai';
import { createAgent, tool as langChainTool } from 'langchain';
import OpenAI from 'openai';
import { instrument, traceMastra } from 'tracespec';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { startProvider } from '../support/provider.ts';
import { readUnderInstrument, testStreamContract } from './stream-contract.ts';
import { memoryTraces } from './support.ts';

traceMastra(MastraAgent);
Object.assign(globalThis, { AI_SDK_LOG_WARNINGS: false });

const steps = [{ toolCalls: [{ name: 'find', args: {} }] }, { text: 'Hello' }];
const [name, schema, execute] = ['find', z.object({}), async () => 'found'] as const;
const client = (url) => ({ baseURL: `${url}/v1`, apiKey: 'test', maxRetries: 0 });
const aiModel = (url): any => createOpenAI(client(url)).chat('gpt-4o');
const aiTools: any = { find: tool({ inputSchema: schema, execute }) };
const quiet = { maxRetries: 0, onError() {} };

const aiStream = (url) =>
  streamText({ model: aiModel(url), prompt: 'Hi', tools: aiTools, stopWhen: stepCountIs(3), ...quiet });

/** How to start each framework's stream, and how to read its text. */
const FRAMEWORKS: Record<string, [(url) => any, (result) => any]> = {
  'the AI SDK': [aiStream, (result) => result.textStream],
  'the AI SDK, in a field': [(url) => ({ id: 1, result: aiStream(url) }), ({ result }) => result.textStream],
  Mastra: [
    (url) => {
      const agent = new MastraAgent({ id: 'a', name: 'a', instructions: '', model: aiModel(url), tools: aiTools });
      agent.__setLogger(noopLogger);
      return agent.stream('Hi');
    },
    (result) => result.textStream,
  ],
  LangChain: [
    (url) => {
      const model = new ChatOpenAI({ model: 'gpt-4o', ...client(url), configuration: client(url) });
      const agent = createAgent({ model, tools: [langChainTool(execute, { name, schema })] });
      return agent.stream({ messages: 'Hi' }, { streamMode: 'messages' });
    },
    async function* (stream) {
      for await (const [message] of stream) if (message.type === 'ai') yield message.text;
    },
  ],
  'the OpenAI Agents SDK': [
    (url) => {
      const model = new OpenAIResponsesModel(new OpenAI(client(url)) as any, 'gpt-4o');
      const tools = [openaiTool({ name, description: name, parameters: schema, execute })];
      return new Runner({ tracingDisabled: true }).run(new Agent({ name: 'a', model, tools }), 'Hi', { stream: true });
    },
    (result) => result.toTextStream(),
  ],
};

/** Gives agents whose provider answers with these steps, or refuses. */
const servedBy = (replies, start) => async (fails) => {
  const provider = await startProvider(fails ? [{ status: 400, body: '{"error":{"message":"broke"}}' }] : replies);
  onTestFinished(() => provider[Symbol.asyncDispose]());
  return () => start(provider.url);
};

describe.each(Object.entries(FRAMEWORKS))('%s', (_, [start, streamOf]) => {
  const work = { toolCalls: [{ name, status: 'ok' }], metrics: { inputTokens: 200 } };
  testStreamContract(servedBy(steps, start), streamOf, work);
});

const messages: any = [{ role: 'user', content: 'Hi' }];

/** Results that make one request, and what the model replies to it. */
const REQUESTS: Record<string, [string, (url) => any, (result) => any]> = {
  "OpenAI's stream": [
    'Hello',
    (url) =>
      new OpenAI(client(url)).chat.completions.create({
        model: 'gpt-4o',
        messages,
        stream: true,
        stream_options: { include_usage: true },
      }),
    async function* (stream) {
      for await (const { choices } of stream) yield choices[0]?.delta.content ?? '';
    },
  ],
  "Anthropic's emitter": [
    'Hello',
    (url) =>
      new Anthropic({ ...client(url), baseURL: url }).messages.stream({ model: 'claude-x', max_tokens: 9, messages }),
    async function* (stream) {
      for await (const { delta } of stream) yield delta?.text ?? '';
    },
  ],
  "the AI SDK's streamObject": [
    '{"said":"Hello"}',
    (url) => streamObject({ model: aiModel(url), prompt: 'Hi', schema: z.object({ said: z.string() }), ...quiet }),
    async function* (result) {
      yield (await Array.fromAsync<any>(result.partialObjectStream)).at(-1).said;
    },
  ],
};

describe.each(Object.entries(REQUESTS))('%s', (_, [reply, start, streamOf]) => {
  testStreamContract(servedBy([{ text: reply }], start), streamOf, { metrics: { inputTokens: 100 } });
});

test("OpenAI's runTools, which is no stream, is followed to its end", async () => {
  await using provider = await startProvider(steps);
  const { traces, sink } = memoryTraces();
  const tools: any = [{ type: 'function', function: { name, description: '', parameters: {}, function: execute } }];
  const request: any = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }], tools };
  const agent = instrument(() => new OpenAI(client(provider.url)).chat.completions.runTools(request), {
    sinks: [sink],
  });
  expect(await agent().finalContent()).toBe('Hello');
  await vi.waitFor(() => expect(traces).toMatchObject([{ gaps: [], metrics: { steps: 2 } }]), { interval: 1 });
});

test("the AI SDK's result can be served, or cancelled", async () => {
  await using provider = await startProvider([{ text: 'Hello', repeat: 2 }]);
  const { traces, sink } = memoryTraces();
  const agent = instrument(aiStream, { sinks: [sink] });
  expect(await agent(provider.url).toTextStreamResponse().text()).toBe('Hello');
  await agent(provider.url).textStream.cancel();
  await vi.waitFor(() => expect(traces).toMatchObject([{ status: 'completed' }, { status: 'aborted' }]), {
    interval: 1,
  });
});

test.each(['textStream', 'partialObjectStream', 'fullStream'])('streamObject, read by its %s', async (key) => {
  await using provider = await startProvider([{ text: '{"n":1}' }]);
  const { traces, sink } = memoryTraces();
  const options = { model: aiModel(provider.url), prompt: 'Hi', schema: z.object({ n: z.number() }) };
  const result = instrument(() => streamObject(options), { sinks: [sink] })();
  for await (const _ of result[key]);
  expect(await result.object).toEqual({ n: 1 });
  expect(traces).toMatchObject([{ status: 'completed', gaps: [], metrics: { inputTokens: 100 } }]);
});

describe('a result whose internals are not as expected is unharmed, and its run ends', () => {
  const stream = () => ReadableStream.from(['a', 'b']);
  const readOnly = () =>
    Object.freeze(Object.assign(Object.create({}), { baseStream: stream(), partialObjectStream: null }));
  const consumeStream = () => {};
  const fail = () => {
    throw new Error('gone');
  };

  test.each<[string, () => any, (result) => any]>([
    [
      'branches of another kind',
      () => ({ consumeStream, teeStream: () => ({ all: stream() }) }),
      (it) => it.teeStream().all,
    ],
    [
      'branches that come later',
      () => ({ consumeStream, teeStream: async () => stream() }),
      async function* (it) {
        yield* await it.teeStream();
      },
    ],
    ['a stream that cannot be replaced', readOnly, (it) => it.baseStream],
    ['a wait that throws', () => ({ consumeStream, _waitUntilFinished: fail, read: stream }), (it) => it.read()],
    [
      'a wait that is no promise',
      () => ({ consumeStream, _waitUntilFinished: () => true, read: stream }),
      (it) => it.read(),
    ],
    ['none that is known', () => ({ consumeStream, read: stream }), (it) => it.read()],
  ])('%s', async (_, start, streamOf) => {
    expect((await readUnderInstrument(start, streamOf)).said).toBe('ab');
  });
});
