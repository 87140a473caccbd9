import { TraceCollector } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { traceFrom } from '../support/traces.ts';

const start = (id, name, args = {}) => ({ type: 'tool-start', id, name, args });
const end = (id, result?) => ({ type: 'tool-end', id, result });
const collect = (...events) => {
  const collector = new TraceCollector();
  events.forEach(collector.onEvent);
  return collector;
};

describe('TraceCollector', () => {
  test('keeps calls in the order requested, however they finish', () => {
    const collector = collect(start('1', 'b'), start('2', 'a'), start('3', 'b'), end('3', 3), end('1', 1));
    expect(collector.toolCalls()).toMatchObject([
      { name: 'b', result: 1, status: 'ok', executed: true },
      { name: 'a', status: 'unfinished', durationMs: null },
      { name: 'b', result: 3, status: 'ok' },
    ]);
    expect(collector.observedToolNames()).toEqual(['b', 'a']);
  });

  test('gives lists that cannot be changed and do not change', () => {
    const collector = collect(start('1', 'a'));
    const calls = collector.toolCalls();
    expect(() => calls.push({})).toThrow(TypeError);
    expect(() => (calls[0].name = 'b')).toThrow(TypeError);
    collector.onEvent(end('1'));
    expect(calls[0].status).toBe('unfinished');
  });

  test('ignores unknown kinds and values that are no events', () => {
    const trace = collect({ type: 'heartbeat' }, null, undefined, 7, 'text', {}).trace();
    expect(trace).toMatchObject({ toolCalls: [], modelCalls: [], messages: [], tools: [] });
    expect(Object.values(trace.metrics)).toEqual(Array(8).fill(null));
  });

  test('a call without a name, or a result without a call, leaves a gap', () => {
    for (const event of [{ type: 'tool-start', id: '1' }, end('9')]) {
      expect(() => expect(traceFrom([start('0', 'a'), event])).not.toHaveCalledTool('drop')).toThrow(/Cannot tell/);
    }
  });

  test('reset leaves nothing behind', () => {
    const collector = collect(start('1', 'a'), { type: 'model-call', model: 'm' }, { type: 'run-end', output: 'x' });
    collector.reset();
    expect({ ...collector.trace(), id: '' }).toEqual({ ...new TraceCollector().trace(), id: '' });
    expect(collector.callMetrics()).toBeNull();
  });

  test('an id that is used again is another call', () => {
    const calls = collect(start('t0', 'a'), end('t0', 1), start('t0', 'a'), end('t0', 2)).toolCalls();
    expect(calls.map((call) => call.result)).toEqual([1, 2]);
  });

  test.each([
    [{ isError: true, content: [{ type: 'text', text: 'boom' }] }, 'error', 'boom'],
    [{ success: false, message: 'boom' }, 'error', 'boom'],
    [{ error: { message: 'boom' } }, 'error', 'boom'],
    [{ error: null, success: true }, 'ok', undefined],
    ['Error: only text', 'ok', undefined],
  ])('the result %j is %s', (result, status, message) => {
    const [call] = collect(start('1', 'a'), end('1', result)).toolCalls();
    expect([call.status, call.error?.message]).toEqual([status, message]);
  });

  test('an async isToolError is named as the cause', () => {
    const trace = traceFrom([start('1', 'a'), end('1', 'fine')], { isToolError: async () => false });
    expect(trace.toolCalls[0].error?.message).toBe('isToolError must not be async.');
  });

  test('isToolError replaces that test', () => {
    const events = [start('1', 'a'), end('1', { error: 'fine' }), start('2', 'a'), end('2', 'Error: no')];
    const trace = traceFrom(events, { isToolError: (result) => typeof result === 'string' });
    expect(trace.toolCalls.map((call) => call.status)).toEqual(['ok', 'error']);
  });
});

describe('metrics', () => {
  const prices = { acme: { input: 2, output: 10, cacheRead: 0.2, cacheWrite: 2.5 } };
  const reply = (usage, more = {}) => ({ type: 'model-call', model: 'acme', usage, ...more });
  const costOf = (...events) => traceFrom(events, { prices }).metrics.costUsd;
  const small = { inputTokens: 1000, outputTokens: 900, reasoningTokens: 600 };

  test('callMetrics is null until the run has ended, and then prices usage that names no model', () => {
    const collector = collect(start('1', 'a'));
    expect(collector.callMetrics('acme', prices)).toBeNull();
    collector.onEvent({ type: 'run-end', usage: small });
    expect(collector.callMetrics('acme', prices)).toMatchObject({
      inputTokens: 1000,
      costUsd: 0.011,
      cacheReadTokens: null,
    });
    expect(collector.callMetrics()?.costUsd).toBeNull();
  });

  test('a reported cost wins unless it is zero', () => {
    expect(costOf(reply(small, { costUsd: 0.5 }))).toBe(0.5);
    expect(costOf(reply(small, { costUsd: 0 }))).toBe(0.011);
    expect(costOf(reply(small), { type: 'run-end', costUsd: 0.002 })).toBe(0.002);
    expect(costOf(reply(small), { type: 'run-end', costUsd: 0 })).toBe(0.011);
  });

  test('cached tokens are part of the input', () => {
    expect(
      costOf(reply({ inputTokens: 10_000, cacheReadTokens: 8000, cacheWriteTokens: 1000, outputTokens: 500 })),
    ).toBe(0.0111);
  });

  test('totals of the run are not added to those of its calls', () => {
    const calls = [200, 300].map((inputTokens) => reply({ inputTokens, outputTokens: 0 }));
    const total = { type: 'run-end', usage: { inputTokens: 500, outputTokens: 0 } };
    expect(traceFrom([...calls, total]).metrics.inputTokens).toBe(500);
    expect(traceFrom([total]).metrics.inputTokens).toBe(500);
  });

  test('one call without usage makes the totals unknown', () => {
    expect(traceFrom([reply(small), reply(undefined)], { prices }).metrics).toMatchObject({
      inputTokens: null,
      costUsd: null,
      steps: 2,
    });
    expect(costOf(reply({ inputTokens: NaN, outputTokens: -1 }))).toBeNull();
    expect(costOf(reply({ input_tokens: 5, output_tokens: 5 }))).toBeNull();
  });

  test('reasoning above the output is flagged, and no bucket is negative', () => {
    const [call] = traceFrom([reply({ inputTokens: 0, outputTokens: 40, reasoningTokens: 55 })]).modelCalls;
    expect(call).toMatchObject({ usage: { outputTokens: 95 }, note: expect.stringContaining('inconsistent') });
  });

  test('a price is never guessed from a prefix, but a dated name has the price of its model', () => {
    expect(costOf(reply(small, { model: 'acme.5-lite' }))).toBeNull();
    expect(costOf(reply(small, { model: 'acme-2026-01-01' }))).toBe(0.011);
    expect(costOf(reply(small, { model: 'constructor' }))).toBeNull();
  });

  test('a model that is priced at zero costs zero', () => {
    expect(traceFrom([reply(small)], { prices: { acme: { input: 0, output: 0 } } })).toCostLessThan(0.001);
  });

  test('a price function sees each call, so tiers apply per call; its null defers to the table', () => {
    const tiered = (model, { inputTokens }) =>
      model === 'acme' ? (inputTokens * (inputTokens > 200_000 ? 4 : 2)) / 1e6 : null;
    const large = reply({ inputTokens: 150_000, outputTokens: 0 });
    expect(traceFrom([large, large], { prices: tiered }).metrics.costUsd).toBe(0.6);
    expect(traceFrom([{ ...large, model: 'gpt-4o' }], { prices: tiered }).metrics.costUsd).toBe(0.375);
  });

  test('a price function that throws or gives nonsense leaves the cost unknown, and says why', () => {
    const run = traceFrom([reply(small)], { prices: () => NaN });
    expect(() => expect(run).toCostLessThan(1)).toThrow(/the prices function returned NaN/);
  });

  test('searches are billed, and are never free for want of a fee', () => {
    const searching = reply(small, { billing: { webSearches: 3 } });
    expect(traceFrom([searching], { prices: { acme: { ...prices.acme, webSearch: 0.01 } } }).metrics.costUsd).toBe(
      0.041,
    );
    expect(costOf(searching)).toBeNull();
  });

  test('a premium tier is never priced as the standard one', () => {
    const at = (model, serviceTier) => costOf(reply(small, { model, billing: { serviceTier } }));
    expect(at('gpt-5', 'priority')).toBeGreaterThan(at('gpt-5', 'default'));
    expect(at('claude-haiku-4-5', 'fast')).toBeNull();
  });

  test.each(['gpt-4o', 'GPT-4o-2024-08-06', 'openai/gpt-4o', 'openai:gpt-4o'])(
    'the bundled table knows %s',
    (model) => {
      expect(costOf(reply({ inputTokens: 1000, outputTokens: 200, cacheReadTokens: 600 }, { model }))).toBe(0.00375);
    },
  );

  test.each([[{ acme: { input: 1 } }], [{ acme: { input: -1, output: 1 } }], [{ acme: { input: 1, ouput: 1 } }], [5]])(
    'the prices %j are refused',
    (bad) => expect(() => new TraceCollector({ prices: bad })).toThrow(/prices/),
  );
});

test.each([
  [{ type: 'run-start', input: 'Refund 1042' }, { type: 'run-end' }],
  [
    { type: 'model-start', id: 'm2' },
    { type: 'model-call', id: 'm2', model: 'gpt-4o', usage: { inputTokens: 10, outputTokens: 1 } },
  ],
])('after $type, what is still to come decides no check', (opening, closing) => {
  const collector = new TraceCollector();
  const begin = () => {
    collector.onEvent({ type: 'model-call', model: 'gpt-4o', usage: { inputTokens: 10, outputTokens: 1 } });
    collector.onEvent({ type: 'tool-start', id: '1', name: 'search' });
  };
  begin();
  collector.onEvent(opening);
  const soFar = collector.trace();
  expect(soFar).toHaveCalledTool('search');
  expect(() => expect(soFar).not.toHaveCalledTool('refund')).toThrow('Cannot tell: the run is still under way');
  expect(() => expect(soFar).toCostLessThan(1)).toThrow('Cannot tell: the run is still under way');

  collector.onEvent(closing);
  expect(collector.trace()).not.toHaveCalledTool('refund');
  expect(collector.trace()).toCostLessThan(1);
  collector.reset();
  begin();
  expect(collector.trace()).not.toHaveCalledTool('refund');
});
