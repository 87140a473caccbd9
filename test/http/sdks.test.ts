import OpenAI from 'openai';
import { harness } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { sdkAgents, shapes, steps, tools } from './sdk-agents.ts';

const nativeFetch = fetch;

/** Taken before a harness wraps them in place. */
const unwrapped = { ...tools };

describe.each(shapes)('$sdk, streamed: $stream', ({ build }) => {
  test.each([
    ['before', { fetch: nativeFetch }],
    ['after', {}],
  ])('an unwrapped agent whose client was built %s the first run', async (_, options) => {
    await using provider = await startProvider(steps);
    const run = await harness((input) => build({ url: provider.url, ...options })(input, { tools: unwrapped })).run(
      'Order 1042?',
    );

    expect(run.output).toBe('It came to 42.');
    expect(run.toolCalls).toMatchObject([
      { name: 'find_order', args: { id: '1042' }, result: { total: 42 }, status: 'ok', executed: null, step: 1 },
      { name: 'drop_table', status: 'error', error: { message: 'not allowed' }, step: 1 },
    ]);
    expect(run.metrics).toMatchObject({ inputTokens: 250, outputTokens: 30, steps: 2 });
    expect(run.metrics.costUsd).toBeGreaterThan(0);
    expect(run.tools.map(({ name, origin }) => `${name} ${origin}`)).toEqual([
      'find_order offered',
      'drop_table offered',
    ]);
    expect(run.messages.map(({ role, text }) => `${role}: ${text}`)).toEqual([
      'system: Be brief.',
      'user: Order 1042?',
      'assistant: It came to 42.',
    ]);
    expect([run.gaps, run.attempts, run.source]).toEqual([[], [], 'live']);
  });

  test('a call that a wrapper sees too is one call', async () => {
    await using provider = await startProvider(steps);
    const run = await harness(build({ url: provider.url }), { tools }).run('Order 1042?');
    expect(run.toolCalls).toMatchObject([
      { name: 'find_order', status: 'ok', executed: true },
      { name: 'drop_table', status: 'error', executed: true },
    ]);
  });
});

test('a retried refusal is an attempt, not a call', async () => {
  await using provider = await startProvider([{ fault: 429 }, steps[0], { fault: 500 }, steps[1]]);
  const run = await harness(sdkAgents.chat({ url: provider.url }), { tools }).run('Hi');
  expect(run.attempts).toMatchObject([{ status: 429, model: 'gpt-4o' }, { status: 500 }]);
  expect([run.modelCalls.length, run.toolCalls.length, run.gaps]).toEqual([2, 2, []]);
});

test('a refusal that the agent swallows is shown, without the key', async () => {
  const apiKey = 'plain-looking-credential';
  await using provider = await startProvider([
    { status: 401, body: JSON.stringify({ error: { message: `Incorrect API key: ${apiKey}` } }) },
  ]);
  const agent = sdkAgents.chat({ url: provider.url, apiKey });
  const run = await harness((input) => agent(input, { tools }).catch(() => 'Sorry')).run('Hi');
  expect(run.gaps).toEqual([
    { missing: 'calls', reason: 'the last model request was refused with HTTP 401: Incorrect API key: [redacted]' },
  ]);
});

test('parse() and withResponse() work as before, and count once', async () => {
  await using provider = await startProvider([{ text: '{"a":1}', repeat: 2 }]);
  const run = await harness(async () => {
    const { completions } = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test' }).chat;
    const request: any = { model: 'gpt-4o', messages: [{ role: 'user', content: 'Hi' }] };
    const format = { type: 'json_schema', json_schema: { name: 'a', schema: {} } };
    const parsed = await completions.parse({ ...request, response_format: format });
    const { response } = await completions.create(request).withResponse();
    return [parsed.choices[0].message.parsed, response.url, response.type];
  }).run('Hi');
  expect(run.output).toEqual([{ a: 1 }, `${provider.url}/v1/chat/completions`, 'basic']);
  expect(run.metrics).toMatchObject({ steps: 2, inputTokens: 200 });
});

test('1,000 concurrent runs on shared clients show no cross-talk', async () => {
  await using provider = await startProvider(({ conversation }) => {
    const id = conversation[1].text;
    const usage = { inputTokens: Number(id), outputTokens: 1 };
    return conversation.length > 2
      ? { text: id, usage }
      : { toolCalls: [{ id: 't0', name: 'find_order', args: { id } }], usage };
  });
  const agents = shapes.map(({ build }, index) => {
    const agent = build({ url: provider.url, fetch: index % 3 ? nativeFetch : undefined });
    return harness((input) => agent(input, { tools }));
  });
  const ids = Array.from({ length: 1000 }, (_, index) => index + 1);
  const runs = await Promise.all(ids.map((id) => agents[id % agents.length].run(String(id))));

  const seen = runs.map((run) => [run.output, run.metrics.inputTokens, ...run.toolCalls.map((call) => call.result)]);
  expect(seen).toEqual(ids.map((id) => [String(id), 2 * id, { id: String(id), total: 42 }]));
});
