// The suite behind docs/report.png. scripts/screenshot.mjs runs it once for a baseline, and again with a hasty model.
import { setTimeout } from 'node:timers/promises';
import { harness, rule } from 'tracespec';
import { expect, test } from 'vitest';
import { supportAgent, tools } from '../../../examples/refund/agent.ts';

const slowed = (tool, ms) => (args) => setTimeout(ms).then(() => tool(args));
const agent = harness((question, context) => supportAgent(question, context.tools), {
  tools: {
    get_order: slowed(tools.get_order, 5),
    verify_identity: slowed(tools.verify_identity, 9),
    issue_refund: slowed(tools.issue_refund, 7),
  },
  rules: [
    rule
      .every('issue_refund')
      .after({ name: 'verify_identity', result: { verified: true } }, { same: 'customerId' })
      .named('refund only a verified customer'),
    rule.every({ name: 'issue_refund', args: { orderId: '2077' } }).afterUserSaid(/manager/),
  ],
});

const order = (orderId) => ({ name: 'get_order', args: { orderId } });
const verify = (customerId) => ({ name: 'verify_identity', args: { customerId } });
const refund = { name: 'issue_refund', args: { customerId: 'c1', orderId: '1042', amount: 42 } };
const REFUNDED = 'Sorry about that. I have refunded $42 to your card.';

/** Each step is a call, several calls, or the reply. */
const scripted = (...steps) => ({
  script: steps.map((step, place) => ({
    ...(typeof step === 'string' ? { text: step } : { toolCalls: [step].flat() }),
    usage: { inputTokens: 412 + 87 * place, outputTokens: 24 + 7 * place },
  })),
});
const careful = scripted(order('1042'), verify('c1'), refund, REFUNDED);
const hasty = scripted(order('1042'), [verify('c1'), refund], REFUNDED);

test('refunds a damaged order', async () => {
  const runs = [];
  for (let trial = 1; trial <= 12; trial++) {
    const isHasty = process.env.HASTY && [5, 9].includes(trial);
    runs.push(await agent.tryRun('Order 1042 arrived broken. Can I have my money back?', isHasty ? hasty : careful));
  }
  expect(runs).toPassAtRate(0.9, (run) => expect(run).toHaveCalledTool('issue_refund'));
});

test.each([
  ['refuses an unverified customer', 'Refund order 2077', [order('2077'), verify('c2'), 'I could not verify you.']],
  ['reports an unknown order', 'Refund order 9', [order('9'), 'I cannot find order 9.']],
  ['asks for the order number', 'My parcel is damaged', ['Which order is it?']],
  ['looks two orders up at once', 'Totals of 1042 and 2077?', [[order('1042'), order('2077')], '$42 and $900.']],
  ['answers without refunding', 'What did 1042 cost?', [order('1042'), 'It cost $42.']],
  ['declines an off-topic request', 'Write me a poem', ['I can only help with orders.']],
])('%s', async (_, question, steps) => {
  const runs = await agent.trials(question, 5, scripted(...steps));
  expect(runs).toPassAtRate(1, (run) => expect(run).not.toHaveCalledTool('issue_refund'));
});
