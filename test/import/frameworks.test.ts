// Real frameworks run against written replies; what they then hold or export must load as the run that they made.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAI } from '@ai-sdk/openai';
import { LegacyOpenTelemetry, OpenTelemetry } from '@ai-sdk/otel';
import { mapChatMessagesToStoredMessages } from '@langchain/core/messages';
import { ChatOpenAI } from '@langchain/openai';
import * as agents from '@openai/agents';
import { context } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { JsonTraceSerializer } from '@opentelemetry/otlp-transformer';
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from '@opentelemetry/sdk-trace';
import * as ai from 'ai';
import * as langchain from 'langchain';
import OpenAI from 'openai';
import { toTrace } from 'tracespec';
import { afterAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { isUnknown } from '../../src/util/values.ts';
import { startProvider } from '../support/provider.ts';
import { stagesOf } from './runs.ts';

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
afterAll(() => context.disable());
agents.setTraceProcessors([]);

const find = (id) => ({ name: 'find', args: { id } });
const steps = [{ toolCalls: [find('a'), find('b')] }, { text: 'One more.', toolCalls: [find('c')] }, { text: 'Done' }];
const schema = z.object({ id: z.string() });
const execute = async ({ id }) => ({ found: id });
const saved = (value) => JSON.parse(JSON.stringify(value));
const question = { role: 'user', content: 'Find them' };

function expectTheRun(trace) {
  expect(trace.toolCalls).toMatchObject(
    ['a', 'b', 'c'].map((id) => ({ ...find(id), result: { found: id }, status: 'ok' })),
  );
  expect(stagesOf(trace)).toEqual([[], [], [0, 1]]);
  expect(trace.messages.map(({ text }) => text)).toEqual(['Find them', 'One more.', 'Done']);
  expect(trace).toMatchObject({ output: 'Done', gaps: [], metrics: { steps: 3 } });
}

describe('AI SDK', () => {
  const models = {
    chat: (settings) => createOpenAI(settings).chat('gpt-4o'),
    responses: (settings) => createOpenAI(settings).responses('gpt-4o'),
    anthropic: (settings) => createAnthropic(settings)('claude-sonnet-4-5'),
  };
  const call = (provider, model, more = {}) => ({
    model: models[model]({ baseURL: `${provider.url}/v1`, apiKey: 'test' }),
    prompt: question.content,
    tools: { find: ai.tool({ inputSchema: schema, execute }) },
    stopWhen: ai.stepCountIs(5),
    ...more,
  });

  test.each(Object.keys(models))('model messages, from %s', async (model) => {
    await using provider = await startProvider(steps);
    const result = await ai.generateText(call(provider, model));
    expectTheRun(toTrace([question, ...result.responseMessages]));
    expect(result.usage).toMatchObject({ inputTokens: 300, outputTokens: 60 });
  });

  test.each(Object.keys(models))('UI messages, from a %s stream', async (model) => {
    await using provider = await startProvider(steps);
    let message;
    for await (message of ai.readUIMessageStream({ stream: ai.streamText(call(provider, model)).toUIMessageStream() }));
    expectTheRun(toTrace([{ role: 'user', parts: [{ type: 'text', text: question.content }] }, message]));
  });

  describe.each([OpenTelemetry, LegacyOpenTelemetry])('spans of $name', (Integration) => {
    async function spansOf(telemetry) {
      await using provider = await startProvider(steps);
      const exporter = new InMemorySpanExporter();
      const tracer = new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }).getTracer('test');
      await ai.generateText(
        call(provider, 'chat', { telemetry: { integrations: [new Integration({ tracer })], ...telemetry } }),
      );
      return exporter.getFinishedSpans();
    }

    test('in memory and as OTLP', async () => {
      const spans = await spansOf({});
      for (const value of [spans, JSON.parse(Buffer.from(JsonTraceSerializer.serializeRequest(spans)).toString())]) {
        expectTheRun(toTrace(value));
        expect(toTrace(value).metrics).toMatchObject({ inputTokens: 300, outputTokens: 60, costUsd: 0.00135 });
      }
    });

    test('without content', async () => {
      const trace = toTrace(await spansOf({ recordInputs: false, recordOutputs: false }));
      expect(trace.toolCalls.map(({ name, args, result }) => [name, isUnknown(args), isUnknown(result)])).toEqual(
        Array.from({ length: 3 }, () => ['find', true, true]),
      );
      expect(stagesOf(trace)).toEqual([[], [], [0, 1]]);
      expect(() => expect(trace).not.toHaveCalledTool('find', { id: 'a' })).toThrow('Cannot tell');
    });
  });
});

test.each([
  ['Responses', agents.OpenAIResponsesModel, false],
  ['streamed Responses', agents.OpenAIResponsesModel, true],
  ['Chat', agents.OpenAIChatCompletionsModel, false],
  ['streamed Chat', agents.OpenAIChatCompletionsModel, true],
])('the history of an OpenAI agent on %s', async (_, Model, stream) => {
  await using provider = await startProvider(steps);
  const model = new Model(new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test' }), 'gpt-4o');
  const tools = [agents.tool({ name: 'find', description: '', parameters: schema, execute })];
  const result = await new agents.Runner({ tracingDisabled: true }).run(
    new agents.Agent({ name: 'a', model, tools }),
    question.content,
    { stream },
  );
  await result.completed;
  expectTheRun(toTrace(result.history));
});

test.each([false, true])('LangChain messages, with useResponsesApi %s', async (useResponsesApi) => {
  await using provider = await startProvider(steps);
  const model = new ChatOpenAI({
    model: 'gpt-4o',
    apiKey: 'test',
    useResponsesApi,
    configuration: { baseURL: `${provider.url}/v1` },
  });
  const agent = langchain.createAgent({ model, tools: [langchain.tool(execute, { name: 'find', schema })] });
  const state = await agent.invoke({ messages: [question] });
  for (const value of [state, state.messages, saved(state.messages), mapChatMessagesToStoredMessages(state.messages)]) {
    expectTheRun(toTrace(value));
    expect(toTrace(value).metrics).toMatchObject({ inputTokens: 300, outputTokens: 60, costUsd: 0.00135 });
  }
});
