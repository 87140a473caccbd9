// This test fails on purpose: the search finds the double refund and shrinks it to two calls.
import { harness, rule } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { test } from 'vitest';
import { noteAfterwards, refundAgent, tools } from './agent.ts';

const agent = harness((question: string, context) => refundAgent(question, context.tools, noteAfterwards()), {
  tools,
  rules: [rule.every('issue_refund').atMost(1, { per: 'orderId' })],
});

test('never refunds an order twice, whatever the model does', async () => {
  await checkAgent(agent, { input: 'Order 1042 arrived broken', script: modelScripts(tools), seed: 1 });
});
