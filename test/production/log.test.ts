import { pino } from 'pino';
import { harness, instrument, logSink, record } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { MAX_PENDING } from '../../src/production/sinks/define-sink.ts';
import { startProvider } from '../support/provider.ts';
import { memoryLog, openaiAgent, REFUND, tools } from './support.ts';

test('pino gets one event for each finished call', async () => {
  await using provider = await startProvider(REFUND);
  const lines: any[] = [];
  const logger = pino({ base: null, timestamp: false }, { write: (line) => lines.push(JSON.parse(line)) });
  const agent = instrument(openaiAgent(provider.url), { sinks: [logSink(logger)], metadata: { agentType: 'support' } });
  await agent.with({ sessionId: 's1', userId: 'u1' })('Refund my order');

  const varying = {
    event_id: expect.any(String),
    started_at: expect.stringMatching(/^20.+Z$/),
    latency_ms: expect.any(Number),
  };
  expect(lines).toHaveLength(2);
  expect(lines[0]).toEqual({
    ...varying,
    level: 30,
    msg: 'tool_call_completed',
    event: 'tool_call_completed',
    session_id: 's1',
    user_id: 'u1',
    tool_call_id: 'call_1_1',
    tool_name: 'get_order',
    argument_keys: ['orderId'],
    success: true,
    status: 'ok',
    error_type: null,
    error_message: null,
    result_keys: ['orderId', 'total'],
    result_size_bytes: 29,
    iteration: 1,
    model: 'gpt-4o',
    agent_type: 'support',
  });
  expect(lines[1]).toMatchObject({
    argument_keys: ['amount', 'orderId'],
    success: false,
    error_type: 'RangeError',
    error_message: '[withheld, 46 characters]',
    iteration: 2,
  });
  expect(lines[0].event_id).not.toBe(lines[1].event_id);
});

test('the harness takes the same sinks, and a call is logged as soon as it ends', async () => {
  const { events, sink } = memoryLog();
  const agent = harness(async () => (await tools.get_order({ orderId: 'é' }), events.length), { sinks: [sink] });
  expect((await agent.run('Hi', { metadata: { sessionId: 's2' } })).output).toBe(1);
  expect(events).toMatchObject([{ session_id: 's2', user_id: null, model: null, result_size_bytes: 27 }]);
});

test('a call of a made-up tool is logged as a failure, and an unfinished one is not logged', () => {
  const { events, sink } = memoryLog();
  instrument(
    () => {
      record({ type: 'tools', tools: [{ name: 'find' }] });
      record({
        type: 'model-call',
        toolCalls: [
          { id: 'a', name: 'hack' },
          { id: 'b', name: 'find' },
        ],
      });
    },
    { sinks: [sink] },
  )();
  expect(events).toMatchObject([{ tool_name: '(unknown)', success: false, status: 'invalid', latency_ms: null }]);
});

describe('a faulty logger', () => {
  async function runWith(info, calls) {
    const errors: string[] = [];
    const [sink, healthy] = [logSink({ info }, { onError: ({ message }) => errors.push(message) }), memoryLog()];
    const agent = instrument(
      async () => {
        for (let n = 0; n < calls; n++) await tools.get_order({ orderId: '1' });
        return 'done';
      },
      { sinks: [sink, healthy.sink] },
    );
    expect(await agent()).toBe('done');
    expect(healthy.events).toHaveLength(calls);
    return { sink, errors };
  }

  test.each([
    [
      'throws',
      () => {
        throw new Error('closed');
      },
    ],
    ['rejects', () => Promise.reject(new Error('closed'))],
  ])('that %s has its losses counted and reported', async (_, info) => {
    const { sink, errors } = await runWith(info, 5);
    await sink.flush();
    expect(sink.dropped).toBe(5);
    expect(errors).toEqual([
      'logSink dropped 1 record (1 in all): closed',
      'logSink dropped 4 records (5 in all): closed',
    ]);
  });

  test('that never settles is given a bounded number of events', async () => {
    let given = 0;
    const { sink, errors } = await runWith(() => (given++, new Promise(() => {})), MAX_PENDING + 50);
    expect([given, sink.dropped]).toEqual([MAX_PENDING, 50]);
    expect(errors).toMatchInlineSnapshot(`
      [
        "logSink dropped 1 record (1 in all): it has stalled, and 1,000 records are waiting already.",
      ]
    `);
  });
});

test('misuse', () => {
  expect(() => logSink(console.log as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: logSink takes a logger such as pino(), but received [function log], which has no method info.]`,
  );
  expect(() => logSink(console, { content: true } as any)).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: content must be one of "none", "preview", "full", but is true.]`,
  );
});
