import { createOpenAI } from '@ai-sdk/openai';
import { Agent } from '@mastra/core/agent';
import { createTool } from '@mastra/core/tools';
import { harness, traceMastra } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

const model = createOpenAI({ apiKey: 'unused' })('gpt-4o');
const stock = createTool({
  id: 'stock',
  description: 'Count an item',
  inputSchema: z.object({ sku: z.string() }),
  execute: async () => ({ left: 3 }),
});
const clerk = new Agent({
  id: 'clerk',
  name: 'Clerk',
  description: 'Counts',
  instructions: 'Count.',
  model,
  tools: { stock },
});
const manager = new Agent({ id: 'manager', name: 'Manager', instructions: 'Delegate.', model, agents: { clerk } });

traceMastra(Agent);

const agent = harness(async (question: string) => (await manager.generate(question)).text, {
  script: [
    { toolCalls: [{ name: 'agent-clerk', args: { prompt: 'Count the lamps' } }] },
    { toolCalls: [{ name: 'stock', args: { sku: 'lamp' } }] },
    { text: 'Three.' },
    { text: 'We have three lamps.' },
  ],
});

test("sees the sub-agent's call under its parent", async () => {
  const run = await agent.run('How many lamps are left?');
  expect(run).toHaveCalledTools([{ name: 'stock', agent: 'Clerk', result: { left: 3 } }]);
  expect(run.toolCalls[1]?.parentId).toBe(run.toolCalls[0]?.id);
});
