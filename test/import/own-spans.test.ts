import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import { harness, toTrace } from 'tracespec';
import { otelSink } from 'tracespec/otel';
import { expect, test } from 'vitest';
import { isUnknown } from '../../src/util/values.ts';
import { stagesOf } from './runs.ts';

const usage = { inputTokens: 1000, outputTokens: 100, cacheReadTokens: 600 };

async function agent(_, { tools, record }) {
  const ask = (...toolCalls) => record({ type: 'model-call', model: 'acme', usage, costUsd: 0.25, toolCalls });
  ask({ id: 'a', name: 'find', args: { id: 1 } }, { id: 'b', name: 'find', args: { id: 2 } });
  await tools.find({ id: 1 });
  await tools.find({ id: 2 });
  ask({ id: 'a', name: 'pay', args: { due: new Date(0) } }, { id: 'c', name: 'find', rawArgs: '{' });
  await tools.pay({ due: new Date(0) }).catch(() => {});
  ask();
  return 'Done';
}

async function roundTrip(options) {
  const exporter = new InMemorySpanExporter();
  const tracer = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }).getTracer('test');
  const tools = { find: async ({ id }) => ({ id }), pay: () => Promise.reject(new Error('Declined')) };
  const run = await harness(agent, { tools, sinks: [otelSink(tracer, options)] }).run('Pay it');
  await expect.poll(() => exporter.getFinishedSpans()).toHaveLength(8);
  return [run, toTrace(exporter.getFinishedSpans())];
}

const facts = (trace) => ({
  id: trace.id,
  calls: trace.toolCalls.map(({ id, name, status, executed, step, agent }) => ({
    id,
    name,
    status,
    executed,
    step,
    agent,
  })),
  order: stagesOf(trace),
  metrics: { ...trace.metrics, durationMs: undefined },
});

test("otelSink's spans load with the same tools, order, tokens and cost, and unknown values", async () => {
  const [run, loaded] = await roundTrip({});
  expect(facts(loaded)).toEqual(facts(run));
  expect(loaded.toolCalls.every(({ args }) => isUnknown(args))).toBe(true);
  expect(new Set(loaded.gaps.map(({ missing }) => missing))).toEqual(new Set(['content']));
});

test('with content, they load with their values', async () => {
  const [run, loaded] = await roundTrip({ content: 'full' });
  expect(facts(loaded)).toEqual(facts(run));
  expect(loaded).toMatchObject({ input: 'Pay it', output: 'Done' });
  expect(loaded).toHaveCalledTool('find', { id: 2 }, { result: { id: 2 } });
  expect(loaded).toHaveCalledTool('pay', { due: new Date(0) }, { status: 'error' });
});
