import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import OpenAI from 'openai';
import { logSink, traceTools } from 'tracespec';
import { onTestFinished } from 'vitest';

export function scratch(name = 'sessions.jsonl') {
  const folder = mkdtempSync(join(tmpdir(), 'tracespec-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

export function memoryLog(options?) {
  const events: any[] = [];
  return { events, sink: logSink({ info: (event) => events.push(event) }, options) };
}

/** A sink that keeps each finished trace whole. */
export function memoryTraces() {
  const traces: any[] = [];
  return { traces, sink: { unredacted: true, onTrace: (trace) => traces.push(trace) } };
}

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());

export function tracing(exporter: any = new InMemorySpanExporter()) {
  const provider = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] });
  const spans = async () => (await provider.forceFlush(), exporter.getFinishedSpans());
  return { provider, tracer: provider.getTracer('test'), spans };
}

export const tools = traceTools({
  get_order: async ({ orderId }: any) => ({ orderId, total: 42 }),
  issue_refund: async ({ orderId, amount }: any) => {
    if (amount > 100) throw new RangeError(`Refund of ${amount} for order ${orderId} is over the limit`);
    return { refunded: amount };
  },
});

/** A tool loop on the real OpenAI SDK. */
export function openaiAgent(url = 'http://model.invalid', toolbox: any = tools) {
  const openai = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'test', maxRetries: 0 });
  const offered: any = Object.keys(toolbox).map((name) => ({ type: 'function', function: { name } }));
  return async (question) => {
    const messages: any[] = [{ role: 'user', content: question }];
    for (;;) {
      const { message }: any = (await openai.chat.completions.create({ model: 'gpt-4o', messages, tools: offered }))
        .choices[0];
      if (!message.tool_calls?.length) return message.content;
      messages.push(message);
      for (const { id, function: call } of message.tool_calls) {
        let result;
        try {
          result = await toolbox[call.name](JSON.parse(call.arguments));
        } catch (error) {
          result = { error: String(error) };
        }
        messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
      }
    }
  };
}

const usage = { inputTokens: 100, outputTokens: 20 };

export const REFUND = [
  { toolCalls: [{ name: 'get_order', args: { orderId: '1042' } }], usage },
  { toolCalls: [{ name: 'issue_refund', args: { orderId: '1042', amount: 900 } }], usage },
  { text: 'I could not refund that.', usage },
];
