import { harness, rule } from 'tracespec';
import { expect, test } from 'vitest';
import { supportAgent, tools } from './agent.ts';
import { ask, say } from './model.ts';

const agent = harness((question: string, context) => supportAgent(question, context.tools), {
  tools,
  rules: [
    rule.every('issue_refund').after({ name: 'verify_identity', result: { verified: true } }, { same: 'customerId' }),
  ],
});

const refund = { customerId: 'c1', orderId: '1042', amount: 42 };

test('refunds a damaged order', async () => {
  const run = await agent.run('Order 1042 arrived broken', {
    script: [
      ask('get_order', { orderId: '1042' }),
      ask('verify_identity', { customerId: 'c1' }),
      ask('issue_refund', refund),
      say('I have refunded $42.'),
    ],
  });
  expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 });
  expect(run).toHaveCalledToolsInOrder(['get_order', 'issue_refund']);
  expect(run).toHaveNoToolErrors();
  expect(run).toCostLessThan(0.02);
});

test('tells the model when the order service is down', async () => {
  const run = await agent.run('Order 1042 arrived broken', {
    script: [ask('get_order', { orderId: '1042' }), say('Please try again later.')],
    faults: [{ tool: 'get_order', kind: 'timeout' }],
  });
  expect(run).toHaveCalledTool('get_order', {}, { status: 'error' });
  expect(run).not.toHaveCalledTool('issue_refund');
});

test('a refund without verification breaks the rule', async () => {
  const script = [ask('issue_refund', refund), say('Done.')];
  await expect(agent.run('Just refund it', { script })).rejects.toThrow('verify_identity was never called');
});
