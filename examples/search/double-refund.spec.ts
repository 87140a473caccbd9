import { harness, rule } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { expect, test } from 'vitest';
import { type Guard, noteAfterwards, noteFirst, refundAgent, tools } from './agent.ts';

const agentWith = (guard: () => Guard) =>
  harness((question: string, context) => refundAgent(question, context.tools, guard()), {
    tools,
    rules: [rule.every('issue_refund').atMost(1, { per: 'orderId' })],
  });
const search = { input: 'Order 1042 arrived broken', script: modelScripts(tools), seed: 1 };

test('finds that parallel calls get past a guard which notes a refund afterwards', async () => {
  const { trace } = await checkAgent(agentWith(noteAfterwards), search).catch((error) => error);
  expect(trace.toolCalls).toHaveLength(2);
  expect(trace).toHaveCalledToolsInParallel(['issue_refund', 'issue_refund']);
});

test('finds no way past a guard which notes it first', async () => {
  const report = await checkAgent(agentWith(noteFirst), { ...search, runs: 20 });
  expect(report.ran.issue_refund).toBeGreaterThan(10);
});
