import * as fc from 'fast-check';
import { toTrace, toTraces } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { agentSpan, chatSpan, span, stagesOf, tokens, toolSpan } from './runs.ts';

const finish = (reason) => ({ 'gen_ai.response.finish_reasons': [reason] });
const missing = (trace) => trace.gaps.map((gap) => gap.missing);

describe('order', () => {
  test('a call is before another exactly when it had ended, whatever the order of the export', async () => {
    const times = fc.array(fc.tuple(fc.nat(12), fc.integer({ min: 1, max: 5 })), { minLength: 1, maxLength: 8 });
    for (const calls of await fc.sample(times, { seed: 2, numRuns: 300 })) {
      const trace = toTrace(
        calls.map(([start, length], at) => span(`${at}`, 'run', [start, start + length], toolSpan('f'))),
      );
      const timed = trace.toolCalls.map(({ id }) => calls[Number(id)]);
      expect(stagesOf(trace)).toEqual(
        timed.map(([start]) => timed.flatMap(([from, length], at) => (from + length <= start ? [at] : []))),
      );
      expect(timed).toHaveLength(calls.length);
    }
  });

  test('tools that follow one reply are concurrent, unless it asked for none', () => {
    const after = (reason) =>
      toTrace([
        span('m', 'r', [0, 5], chatSpan(finish(reason))),
        span('a', 'r', [6, 7], toolSpan('verify')),
        span('b', 'r', [8, 9], toolSpan('pay')),
      ]);
    expect(stagesOf(after('tool_calls'))).toEqual([[], []]);
    expect(stagesOf(after('stop'))).toEqual([[], [0]]);
  });

  test('starts rounded down to one millisecond keep the order of the export', () => {
    const trace = toTrace([
      span('m1', 'r', [3, 3.7], chatSpan(finish('tool_calls'))),
      span('a', 'r', [3, 3.2], toolSpan('verify')),
      span('m2', 'r', [3, 3.4], chatSpan(finish('tool_calls'))),
      span('b', 'r', [3, 3.1], toolSpan('pay')),
    ]);
    expect(trace).toHaveCalledToolsInOrder(['verify', 'pay']);
  });
});

describe('tokens', () => {
  const run = (agent, ...models) =>
    toTrace([
      span('r', undefined, [0, 99], agentSpan(agent)),
      ...models.map((model, at) => span(`m${at}`, 'r', [at, at + 1], chatSpan(model))),
    ]);

  test.each([
    ['both levels', 500, run(tokens(500), tokens(200), tokens(300))],
    ['the agent only', 500, run(tokens(500), {}, {})],
    ['the agent and one model', 500, run(tokens(500), tokens(200), {})],
    ['the models only', 500, run({}, tokens(200), tokens(300))],
    ['one model of two', null, run({}, tokens(200), {})],
  ])('usage on %s totals %s', (_, total, trace) => expect(trace.metrics.inputTokens).toBe(total));

  test("a reported cost wins, the run's own included", () => {
    expect(run({}, { ...tokens(200), 'tracespec.cost_usd': 0.5 }).metrics.costUsd).toBe(0.5);
    expect(run({ ...tokens(200), 'tracespec.cost_usd': 0.7 }, tokens(200)).metrics.costUsd).toBe(0.7);
  });

  test('a span that was exported twice counts once', () => {
    const model = span('m', undefined, [0, 1], chatSpan(tokens(200)));
    expect(toTrace([model, model]).metrics.inputTokens).toBe(200);
  });
});

test('work inside a tool is seen, with its path, agent and spend', () => {
  const trace = toTrace([
    span('purge', 'janitor', [5, 6], toolSpan('purge'), { status: { code: 2, message: 'Refused' } }),
    span('m', 'janitor', [3, 4], chatSpan({ ...tokens(4), ...finish('tool_calls') })),
    span('janitor', 'http', [2, 7], agentSpan({ 'gen_ai.agent.name': 'janitor' })),
    span('http', 'clerk', [2, 7], {}),
    span('clerk', undefined, [1, 8], toolSpan('clerk')),
  ]);
  expect(trace.toolCalls[1]).toMatchObject({
    name: 'purge',
    parentId: 'clerk',
    agent: 'janitor',
    error: { message: 'Refused' },
  });
  expect(trace.modelCalls).toMatchObject([{ parentId: 'clerk', usage: { inputTokens: 4 } }]);
});

test('offered tools are not calls, a title gives the name, and two layers of one call are one', () => {
  const offered = JSON.stringify(['a', 'b', 'c', 'd', 'lookup'].map((name) => ({ type: 'function', name })));
  const trace = toTrace([
    span('m', 'r', [0, 1], chatSpan({ 'gen_ai.tool.definitions': offered })),
    span('execute_tool lookup', 'r', [2, 5], {}),
    span('inner', 'execute_tool lookup', [3, 4], toolSpan('lookup')),
  ]);
  expect(trace.toolCalls.map(({ name }) => name)).toEqual(['lookup']);
  expect(trace.tools).toHaveLength(5);
});

test('a model span that hides what it asked for is not a run without calls', () => {
  const only = (attributes) => missing(toTrace([span('m', undefined, [0, 1], chatSpan(attributes))]));
  expect(only(finish('tool_calls'))).toContain('calls');
  expect(only({})).toContain('calls');
  expect(only({ 'gen_ai.output.messages': '[{"role":"assistant","parts":[{"type":"tool_c' })).toContain('calls');
  expect(only(finish('stop'))).not.toContain('calls');
});

test('arguments cut at a length limit are unknown', () => {
  const trace = toTrace([
    span('t', undefined, [0, 1], toolSpan('pay', { 'gen_ai.tool.call.arguments': '{"amount":4' })),
  ]);
  expect(() => expect(trace).not.toHaveCalledTool('pay', { amount: 42 })).toThrow('Cannot tell');
});

test('traces that are not an agent’s are left out', () => {
  const health = span('GET /health', undefined, [0, 1], {}, { traceId: 'other' });
  expect(toTraces([health, span('t', undefined, [0, 1], toolSpan('f'))])).toHaveLength(1);
  expect(() => toTraces([health])).toThrow('no span has OpenTelemetry GenAI');
});

test("Python's console exporter", () => {
  const trace = toTrace({
    name: 'lookup',
    context: { trace_id: '0x1', span_id: '0x2' },
    parent_id: null,
    start_time: '2026-01-01T00:00:00.000250Z',
    end_time: '2026-01-01T00:00:00.002750Z',
    status: { status_code: 'ERROR', description: 'Timeout' },
    attributes: { 'openinference.span.kind': 'TOOL', 'input.value': '{"id":7}' },
  });
  expect(trace.toolCalls).toMatchObject([{ name: 'lookup', args: { id: 7 }, status: 'error', durationMs: 2.5 }]);
});

test('a chain of 20,000 spans does not overflow the stack', () => {
  const chain = Array.from({ length: 20_000 }, (_, at) =>
    span(`${at + 1}`, `${at}`, [0, 1], at % 5000 ? {} : toolSpan(`f${at}`)),
  );
  expect(toTrace(chain).toolCalls).toHaveLength(4);
});

test("Langfuse's buckets are added unless the total shows that they overlap", () => {
  const inputOf = (usageDetails) =>
    toTrace({
      id: 't',
      observations: [{ id: 'g', type: 'GENERATION', startTime: '2026-01-01T00:00:00Z', usageDetails }],
    }).metrics.inputTokens;
  expect(inputOf({ input: 200, input_cached_tokens: 100, output: 10, total: 310 })).toBe(300);
  expect(inputOf({ input: 200, input_cached_tokens: 100, output: 10, total: 210 })).toBe(200);
});
