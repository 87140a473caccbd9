import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { harness, rule } from 'tracespec';
import { checkAgent, faultPlans, modelScripts, toolArgs, toolSequences } from 'tracespec/fast-check';
import { supportAgent, tools as supportTools } from './agent.js';
import { expect, test } from './host.js';

const inputSchema = { type: 'object', properties: { amount: { type: 'integer', minimum: 1 } }, required: ['amount'] };
const tools = { charge: { inputSchema, execute: async ({ amount }: { amount: number }) => ({ charged: amount }) } };

const retrying = harness(
  (amount: number, { tools }) => tools.charge.execute({ amount }).catch(() => tools.charge.execute({ amount })),
  { tools, rules: [rule.every({ name: 'charge', executed: true }).atMost(1)] },
);

void test('checkAgent passes a property that holds', async () => {
  await checkAgent(retrying, { input: fc.nat(), runs: 20, seed: 1 }, (run) => {
    expect(run).toHaveCalledToolTimes('charge', 1);
    // @ts-expect-error
    assert.throws(() => expect(run).toHaveCalledTool('chrge'));
  });
});

void test('checkAgent finds and shrinks a double charge', async () => {
  const search = checkAgent(retrying, { input: fc.nat(), faults: faultPlans(['charge']), mayThrow: /charge/, seed: 1 });
  await assert.rejects(search, (error: Error & { seed: number; trace: { input: unknown } }) => {
    assert.match(error.message, /at most once/);
    assert.deepEqual([error.seed, error.trace.input], [1, 0]);
    return true;
  });
});

void test('generated scripts drive the real SDK', async () => {
  const agent = harness((question: string) => supportAgent(question), { rules: [rule.never('issue_refund')] });
  const search = checkAgent(agent, { input: 'Hello', script: modelScripts(supportTools), seed: 1 });
  await assert.rejects(search, /never call issue_refund/);
});

void test("the arbitraries work in fast-check's own runner", async () => {
  const property = fc.asyncProperty(toolArgs(inputSchema), toolSequences(tools), async (args, calls) => {
    assert.ok((args as { amount: number }).amount >= 1);
    assert.ok(calls.every(({ name }) => name === 'charge'));
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});
