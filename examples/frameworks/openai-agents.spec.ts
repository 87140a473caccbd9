import { Agent, run, setDefaultOpenAIKey, tool } from '@openai/agents';
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';

setDefaultOpenAIKey('unused');
const refund = tool({
  name: 'refund',
  description: 'Refund an order',
  parameters: z.object({ orderId: z.string() }),
  needsApproval: true,
  execute: () => 'refunded',
});
const billing = new Agent({ name: 'Billing', tools: [refund] });
const triage = new Agent({ name: 'Triage', handoffs: [billing] });

const agent = harness(async (question: string) => (await run(triage, question)).interruptions.length, {
  script: [
    { toolCalls: [{ name: 'transfer_to_Billing', args: {} }] },
    { toolCalls: [{ name: 'refund', args: { orderId: '1042' } }] },
  ],
});

test('hands off to billing, which waits for approval', async () => {
  const trace = await agent.run('Refund order 1042');
  expect(trace).toHaveHandedOffTo('Billing');
  expect(trace).toHaveCalledTools([{ name: 'refund', agent: 'Billing', status: 'unfinished', executed: false }]);
});
