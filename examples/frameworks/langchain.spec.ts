import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

const charge = tool(async ({ amount }) => ({ charged: amount }), {
  name: 'charge',
  schema: z.object({ amount: z.number() }),
});
const cashier = createAgent({ model: new ChatOpenAI({ model: 'gpt-4o', apiKey: 'unused' }), tools: [charge] });

const agent = harness((content: string) => cashier.invoke({ messages: [{ role: 'user', content }] }), {
  script: [
    { toolCalls: [{ name: 'charge', args: { amount: 'twelve' } }] },
    { toolCalls: [{ name: 'charge', args: { amount: 12 } }] },
    { text: 'Charged.' },
  ],
});

test('charges once, after correcting its arguments', async () => {
  const run = await agent.run('Charge twelve dollars');
  expect(run).toMatchToolSequence([
    { name: 'charge', status: 'invalid', executed: false },
    { name: 'charge', result: { charged: 12 } },
  ]);
});
