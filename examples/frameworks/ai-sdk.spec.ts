import { createOpenAI } from '@ai-sdk/openai';
import { generateText, stepCountIs, tool } from 'ai';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

const model = createOpenAI({ apiKey: 'unused' })('gpt-4o');
const forecast = tool({
  inputSchema: z.object({ city: z.string() }),
  execute: async (): Promise<string> => {
    throw new Error('The weather service is down');
  },
});
const weatherAgent = async (prompt: string) =>
  (await generateText({ model, prompt, tools: { forecast }, stopWhen: stepCountIs(5) })).text;

// The script answers in place of OpenAI. Leave it out, or use a recording, to test the real model.
const agent = harness(weatherAgent, {
  script: [{ toolCalls: [{ name: 'forecast', args: { city: 'Oslo' } }] }, { text: 'That is all I know.' }],
});

test('sees the error that the SDK swallowed', async () => {
  const run = await agent.run('Will it rain in Oslo?');
  expect(run).toHaveCalledTool('forecast', { city: 'Oslo' }, { status: 'error' });
  expect(run.toolCalls[0]?.error?.message).toBe('The weather service is down');
});

test('stubs a tool without touching the agent', async () => {
  const run = await agent.run('Will it rain in Oslo?', { stubs: { forecast: 'rain' } });
  expect(run).toHaveCalledTool('forecast', { city: 'Oslo' }, { result: 'rain' });
  expect(run).toHaveNoToolErrors();
});
