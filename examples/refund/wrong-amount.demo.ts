// Fails on purpose: `npm run demo` shows its message.
import { harness } from 'tracespec';
import { expect, test } from 'vitest';
import { supportAgent } from './agent.ts';
import { ask, say } from './model.ts';

const agent = harness((question: string) => supportAgent(question), {
  script: [
    ask('get_order', { orderId: '1042' }),
    ask('issue_refund', { orderId: '1042', amount: 420 }),
    say('I have refunded your order.'),
  ],
});

test('refunds the price of the order', async () => {
  const run = await agent.run('Order 1042 arrived broken');
  expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 });
});
