import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { SpanStatusCode } from '@opentelemetry/api';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { harness, instrument, loadTraces, record, toTrace, traceTools } from 'tracespec';
import { otelSink } from 'tracespec/otel';
import { expect, onTestFinished, test } from 'vitest';
import { providerAt } from '../../src/formats/providers.ts';
import { startProvider } from '../support/provider.ts';
import { openaiAgent, REFUND, scratch, tools, tracing } from './support.ts';

test("a run span, with model and tool spans beneath it, under the caller's span", async () => {
  await using provider = await startProvider(REFUND);
  const { tracer, spans } = tracing();
  const agent = instrument(openaiAgent(provider.url), {
    sinks: [otelSink(tracer)],
    metadata: { sessionId: 's1', userId: 'u1', agentType: 'support' },
    prices: { 'gpt-4o': { input: 2, output: 10 } },
  });
  await tracer.startActiveSpan('request', (span) => agent('Refund it').finally(() => span.end()));

  const all = await spans();
  const named = (name) => all.find((span) => span.name === name);
  const parentOf = (span) => all.find((other) => other.spanContext().spanId === span.parentSpanContext?.spanId)?.name;
  expect(all.map((span) => `${span.name} < ${parentOf(span)}`)).toMatchInlineSnapshot(`
    [
      "chat gpt-4o < invoke_agent support",
      "execute_tool get_order < invoke_agent support",
      "chat gpt-4o < invoke_agent support",
      "execute_tool issue_refund < invoke_agent support",
      "chat gpt-4o < invoke_agent support",
      "invoke_agent support < request",
      "request < undefined",
    ]
  `);
  const { 'tracespec.run_id': _, ...ofRun } = named('invoke_agent support').attributes;
  expect([ofRun, named('chat gpt-4o').attributes, named('execute_tool issue_refund').attributes])
    .toMatchInlineSnapshot(`
      [
        {
          "gen_ai.agent.name": "support",
          "gen_ai.conversation.id": "s1",
          "gen_ai.operation.name": "invoke_agent",
          "gen_ai.provider.name": "openai",
          "gen_ai.usage.cache_read.input_tokens": 0,
          "gen_ai.usage.cache_write.input_tokens": 0,
          "gen_ai.usage.input_tokens": 300,
          "gen_ai.usage.output_tokens": 60,
          "gen_ai.usage.reasoning.output_tokens": 0,
          "tracespec.cost_usd": 0.0012,
          "tracespec.input_length": 9,
          "tracespec.iterations": 3,
          "tracespec.status": "completed",
          "user.id": "u1",
        },
        {
          "gen_ai.operation.name": "chat",
          "gen_ai.provider.name": "openai",
          "gen_ai.request.model": "gpt-4o",
          "gen_ai.response.finish_reasons": [
            "tool_calls",
          ],
          "gen_ai.response.model": "gpt-4o",
          "gen_ai.usage.cache_read.input_tokens": 0,
          "gen_ai.usage.cache_write.input_tokens": 0,
          "gen_ai.usage.input_tokens": 100,
          "gen_ai.usage.output_tokens": 20,
          "gen_ai.usage.reasoning.output_tokens": 0,
          "tracespec.cost_usd": 0.0004,
          "tracespec.tool_call_ids": [
            "call_1_1",
          ],
          "tracespec.tool_calls_requested": 1,
        },
        {
          "error.type": "RangeError",
          "gen_ai.operation.name": "execute_tool",
          "gen_ai.tool.call.id": "call_2_1",
          "gen_ai.tool.name": "issue_refund",
          "gen_ai.tool.type": "function",
          "tracespec.tool.argument_keys": [
            "amount",
            "orderId",
          ],
          "tracespec.tool.executed": true,
          "tracespec.tool.status": "error",
        },
      ]
    `);

  const message = '[withheld, 46 characters]';
  expect(named('execute_tool issue_refund')).toMatchObject({
    status: { code: SpanStatusCode.ERROR, message },
    events: [{ name: 'exception', attributes: { 'exception.type': 'RangeError', 'exception.message': message } }],
  });
});

test('spans sent through the OTLP/HTTP exporter load again with the same tools, tokens and cost', async () => {
  const bodies: string[] = [];
  const receiver = createServer(async (request, response) => (bodies.push(await text(request)), response.end('{}')));
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => receiver.close().closeAllConnections());
  const { tracer, provider } = tracing(
    new OTLPTraceExporter({ url: `http://127.0.0.1:${(receiver.address() as any).port}/v1/traces` }),
  );

  const usage = { inputTokens: 1000, cacheReadTokens: 800, outputTokens: 90, reasoningTokens: 60 };
  const both = ['1', '2'].map((orderId) => ({ name: 'get_order', args: { orderId } }));
  const script = [{ toolCalls: both, usage }, { toolCalls: [{ name: 'made_up' }], usage }, ...REFUND];
  const prices = { 'gpt-4o': { input: 7, output: 11, cacheRead: 1 } };
  const agent = harness(openaiAgent(), { script, prices });
  const run = await agent.run('Refund it', { sinks: [otelSink(tracer, { content: 'preview' })] });
  await agent.run('Refund it', { sinks: [otelSink(tracer)] });
  await provider.shutdown();

  const path = scratch();
  writeFileSync(path, bodies.join('\n'));
  const traces = await loadTraces(path);
  const [loaded, plain, ...others] = traces.toSorted((a, b) => a.startedAt! - b.startedAt!);
  const outline = ({ toolCalls }) =>
    toolCalls.map(({ id, name, status, executed, step }) => ({ id, name, status, executed, step }));
  expect(others).toEqual([]);
  expect(outline(loaded!)).toEqual(outline(run));
  expect(loaded!.metrics).toEqual({ ...run.metrics, durationMs: expect.closeTo(run.metrics.durationMs!, 1) });
  expect(loaded).toHaveCalledToolsInParallel(['get_order', 'get_order']);
  expect(plain).toHaveCalledTool('get_order');
  expect(plain!.metrics.costUsd).toBe(run.metrics.costUsd);
  expect(() => expect(plain).not.toHaveCalledTool('get_order', { orderId: '1' })).toThrow('Cannot tell');
  expect(() => expect(plain).not.toHaveCalledTool('made_up')).toThrow(/Cannot tell.*made up/);
});

test('work inside a tool is beneath its span, and content loads again where it is on', async () => {
  const { clerk } = traceTools({
    clerk: async () => (record({ type: 'model-call', model: 'small' }), tools.get_order({ orderId: '7' })),
  });
  const { tracer, spans } = tracing();
  await instrument(() => clerk(), { sinks: [otelSink(tracer, { content: 'full' })] })();
  const loaded = toTrace(await spans());
  expect(loaded.toolCalls[1]).toMatchObject({
    parentId: loaded.toolCalls[0]!.id,
    args: { orderId: '7' },
    result: { total: 42 },
  });
  expect(loaded.modelCalls[0]).toMatchObject({ parentId: loaded.toolCalls[0]!.id, durationMs: null });
});

test('a tracer that throws costs the run its spans, not its result', async () => {
  const sink = otelSink({ startSpan: () => JSON.parse('{') } as any, { onError() {} });
  expect([instrument(() => 1, { sinks: [sink] })(), sink.dropped]).toEqual([1, 1]);
});

test("spans have the conventions' provider, the requested model and each failed request, and read back", async () => {
  const { tracer, spans } = tracing();
  const agent = instrument(
    async () => {
      record({ type: 'model-error', model: 'grok', provider: 'x-ai', status: 429, message: 'Slow down' });
      const billing = { requestedModel: 'grok', units: { image_generations: 1 } };
      const usage = { inputTokens: 10, outputTokens: 1 };
      record({ type: 'model-call', model: 'grok-4', provider: 'x-ai', usage, billing });
    },
    { sinks: [otelSink(tracer)] },
  );
  await agent();

  const all = await spans();
  const shared = { 'gen_ai.provider.name': 'x_ai', 'gen_ai.request.model': 'grok' };
  expect(all.filter(({ name }) => name === 'chat grok').map(({ attributes }) => attributes)).toMatchObject([
    { ...shared, 'gen_ai.response.model': 'grok-4' },
    { ...shared, 'error.type': '429' },
  ]);
  const imported = toTrace(all);
  expect(imported).toMatchObject({
    attempts: [{ status: 429, provider: 'x-ai' }],
    modelCalls: [{ provider: 'x-ai', requestedModel: 'grok', costUsd: null }],
  });
  expect(imported.gaps.filter(({ missing }) => missing === 'calls')).toEqual([]);
});

test('Vertex AI has its own name, and a call that was invalid has an error type', async () => {
  const { tracer, spans } = tracing();
  const provider = providerAt('us-east5-aiplatform.googleapis.com');
  const toolCalls = [{ id: 'a', name: 'find', rawArgs: '{x' }];
  instrument(() => record({ type: 'model-call', model: 'gemini-2.5-pro', provider, toolCalls }), {
    sinks: [otelSink(tracer)],
  })();
  const [chat, tool] = await spans();
  expect(chat.attributes['gen_ai.provider.name']).toBe('gcp.vertex_ai');
  expect(tool.attributes).toMatchObject({ 'tracespec.tool.status': 'invalid', 'error.type': '_OTHER' });
});
