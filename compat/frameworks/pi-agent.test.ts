import 'tracespec/vitest';
import { Agent } from '@mariozechner/pi-agent-core';
import { createAssistantMessageEventStream, getModel } from '@mariozechner/pi-ai';
import { harness, tracePiAgent } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { brief, calling, DONE } from '../../test/frameworks/brief.ts';
import { conform } from '../../test/frameworks/conform.ts';
import { eachTool } from '../../test/frameworks/drivers/tools.ts';
import { replyToMessages } from '../../test/frameworks/planned-model.ts';

tracePiAgent(Agent);

function mockStream({ api, provider, id: model }, { messages }) {
  const { text, toolCalls, usage } = replyToMessages(messages);
  const calls = toolCalls.map(({ id, name, argsText }) => ({
    type: 'toolCall',
    id,
    name,
    arguments: JSON.parse(argsText),
  }));
  const stopReason = text ? 'stop' : 'toolUse';
  const tokens = { input: usage.inputTokens, output: usage.outputTokens, cacheRead: 0, cacheWrite: 0 };
  const content = text ? [{ type: 'text', text }] : calls;
  const stream = createAssistantMessageEventStream();
  stream.push({
    type: 'done',
    reason: stopReason,
    message: { role: 'assistant', content, api, provider, model, stopReason, usage: tokens },
  });
  return stream;
}

const toolOf = (name, schema, body) => ({
  name,
  label: name,
  description: name,
  parameters: z.toJSONSchema(schema, { target: 'draft-7' }),
  execute: async (_id, args) => ({ content: [{ type: 'text', text: JSON.stringify(await body(args)) }], details: {} }),
});

function create({ url, bodies }) {
  const model = { ...getModel('openai', 'gpt-4o'), baseUrl: url };
  const tools = eachTool({ ...bodies, delegate: ({ input }) => ask(input) }, toolOf).map(([, tool]) => tool);
  async function ask(prompt) {
    const agent = new Agent({
      getApiKey: () => 'none',
      initialState: { model, tools },
      ...(!url && { streamFn: mockStream }),
    });
    await agent.prompt(prompt);
    return agent.state.messages.at(-1).content[0]?.text;
  }
  return ask;
}

conform({ 'pi-agent-core': { create, skip: ['Agent names', 'Pending approval'] } });

test.each([
  ['openai', 'gpt-4o'],
  ['anthropic', 'claude-sonnet-4-5'],
  ['google', 'gemini-2.5-flash'],
])('on %s, a call that ran, threw or was blocked is one call', async (provider, id) => {
  const model = { ...getModel(provider, id), baseUrl: 'http://127.0.0.1:9/v1' };
  const bodies = { find: () => 1, explode: () => Promise.reject(new Error('full')), pay: () => 1 };
  const tools = Object.entries(bodies).map(([name, body]) => toolOf(name, z.object({}), body));
  const beforeToolCall = async ({ toolCall }) => ({ block: toolCall.name === 'pay' });
  const agent = harness((prompt) =>
    new Agent({ getApiKey: () => 'none', initialState: { model, tools }, beforeToolCall }).prompt(prompt),
  );
  const run = await agent.run('Go', { script: [...Object.keys(bodies).map((name) => calling(name)), DONE] });
  expect([brief(run), run.text, run.gaps]).toEqual([
    ['find ok true', 'explode error true', 'pay denied false'],
    'Done',
    [],
  ]);
});
