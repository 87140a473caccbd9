import { once } from 'node:events';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { harness, instrument, traceTools } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { testStreamContract } from './stream-contract.ts';
import { memoryTraces, tools } from './support.ts';

setFlagsFromString('--expose-gc');
const collect = runInNewContext('gc');
const failure = new Error('broke');

async function* work(fails = false) {
  yield 'Hel';
  await tools.get_order({ orderId: '1' });
  yield 'lo';
  if (fails) throw failure;
}
const bytes = (fails) => {
  const source = work(fails);
  const pull = async (controller) => {
    const { done, value } = await source.next();
    if (done) controller.close();
    else controller.enqueue(new TextEncoder().encode(value));
  };
  return new ReadableStream({ type: 'bytes', pull });
};

const KINDS: Record<string, [(fails) => any, ((result) => any)?]> = {
  'an async generator': [work],
  'a promise of one': [async (fails) => work(fails)],
  'an async iterable': [(fails) => ({ [Symbol.asyncIterator]: () => work(fails) })],
  'an iterator without `return`': [
    (fails) => {
      const source = work(fails);
      const iterator = { next: () => source.next(), [Symbol.asyncIterator]: () => iterator };
      return iterator;
    },
  ],
  'a web stream': [(fails) => ReadableStream.from(work(fails))],
  'a byte stream': [bytes],
  'a Response': [(fails) => new Response(bytes(fails), { status: 201 }), (response) => response.body],
  'a Node stream': [(fails) => Readable.from(work(fails), { highWaterMark: 0 })],
  'a field': [(fails) => ({ id: 1, stream: ReadableStream.from(work(fails)) }), ({ stream }) => stream],
};

describe.each(Object.entries(KINDS))('%s', (_, [make, streamOf = (result) => result]) => {
  async function start(fails = false) {
    const { traces, sink } = memoryTraces();
    const stream = streamOf(await instrument(make, { sinks: [sink] })(fails));
    await nextTurn();
    expect(traces).toEqual([]);
    return { traces, stream };
  }

  testStreamContract((fails) => () => make(fails), streamOf, { toolCalls: [{ name: 'get_order' }] });

  test('fails with the very error', async () => {
    const { traces, stream } = await start(true);
    await expect(text(stream)).rejects.toBe(failure);
    await vi.waitFor(() => expect(traces).toMatchObject([{ status: 'failed', error: { message: 'broke' } }]), {
      interval: 1,
    });
  });

  test('is not read ahead, and can be cancelled', async () => {
    const { traces, stream } = await start();
    for await (const _chunk of stream) break;
    await vi.waitFor(() => expect(traces).toMatchObject([{ status: 'aborted', toolCalls: [] }]), { interval: 1 });
  });
});

test('a generator keeps its identity, its values in both directions and its return value', () => {
  const { double } = traceTools({ double: ({ n }) => 2 * n });
  const { traces, sink } = memoryTraces();
  const original = (function* () {
    return double({ n: yield 1 });
  })();
  const steps = instrument(() => original, { sinks: [sink] })();
  expect(steps).toBe(original);
  expect([steps.next().value, steps.next(4)]).toEqual([1, { done: true, value: 8 }]);
  expect(traces[0]).toHaveCalledTool('double');
});

test('a reader that throws its own error into a generator has cancelled it', async () => {
  const { traces, sink } = memoryTraces();
  const stream = Readable.from(instrument(work, { sinks: [sink] })(), { highWaterMark: 0 });
  stream.once('data', () => stream.destroy(new Error('The client hung up')));
  await once(stream, 'error');
  expect(traces).toMatchObject([{ status: 'aborted', error: null }]);
});

test('a run goes on while its reader keeps only an iterator', async () => {
  const { traces, sink } = memoryTraces();
  const iterator = instrument(() => ({ [Symbol.asyncIterator]: work }), { sinks: [sink] })()[Symbol.asyncIterator]();
  for (let round = 0; round < 3; round++) await nextTurn(collect());
  expect(await text(iterator)).toBe('Hello');
  expect(traces).toMatchObject([{ status: 'completed' }]);
});

test('a harness sees the calls of an instrumented stream', async () => {
  expect(await harness(instrument(() => work())).run(null)).toHaveCalledTool('get_order');
});

test('a stream that is dropped unread ends its run once it is collected', async () => {
  const { traces, sink } = memoryTraces();
  await Promise.all(
    Object.values(KINDS).map(async ([make]) => {
      await instrument(make, { sinks: [sink] })(false);
    }),
  );
  await vi.waitFor(
    () => (collect(), expect(traces).toMatchObject(Object.keys(KINDS).map(() => ({ status: 'aborted' })))),
    { interval: 1, timeout: 10_000 },
  );
});

describe("the SDKs' own streams", () => {
  const messages: any = [{ role: 'user', content: 'Hi' }];
  const spent = { status: 'completed', gaps: [], metrics: { inputTokens: 100, outputTokens: 20 } };

  test('OpenAI, through its own promise', async () => {
    await using provider = await startProvider([{ text: 'Hello', repeat: 2 }]);
    const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test' });
    const { traces, sink } = memoryTraces();
    const request = { model: 'gpt-4o', messages, stream: true, stream_options: { include_usage: true } } as const;
    const agent = instrument(() => openai.chat.completions.create(request), { sinks: [sink] });
    let said = '';
    for await (const chunk of await agent()) said += chunk.choices[0]?.delta.content ?? '';
    expect(said).toBe('Hello');
    expect(traces).toMatchObject([spent]);

    const { data, response } = await agent().withResponse();
    await text(data.toReadableStream());
    expect(response.status).toBe(200);
    expect(traces).toMatchObject([spent, spent]);
  });

  test("Anthropic's helper, read by its events", async () => {
    await using provider = await startProvider([{ text: 'Hello' }]);
    const anthropic = new Anthropic({ baseURL: provider.url, apiKey: 'test' });
    const { traces, sink } = memoryTraces();
    const agent = instrument(() => anthropic.messages.stream({ model: 'claude-x', max_tokens: 9, messages }), {
      sinks: [sink],
    });
    expect(await agent().finalText()).toBe('Hello');
    expect(traces).toMatchObject([spent]);
  });
});
