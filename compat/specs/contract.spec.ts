// What every runner must do alike.
import assert from 'node:assert/strict';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { anyOf, evaluate, exact, harness, type HarnessOptions, repeat, rule } from 'tracespec';
import { z } from 'zod';
import { supportAgent, tools } from './agent.js';
import { expect, extras, test } from './host.js';

const usage = { inputTokens: 100, outputTokens: 10 };
const verify = { toolCalls: [{ name: 'verify_identity', args: { customerId: 'c1' } }], usage };
const refund = {
  toolCalls: [{ name: 'issue_refund', args: { customerId: 'c1', orderId: '1042', amount: 42 } }],
  usage,
};
const done = { text: 'Refunded', usage };
const verifyFirst = rule
  .every('issue_refund')
  .after({ name: 'verify_identity', result: { verified: true } }, { same: 'customerId' });

const unedited = harness((question: string) => supportAgent(question), { rules: [verifyFirst] });
const agent = harness((question: string, context) => supportAgent(question, context.tools), {
  tools,
  script: [verify, refund, done],
});
const QUESTION = 'Order 1042 arrived broken';

/** Node's own assertion, so that the runner under test does not judge itself. */
const fails = (assertion: () => unknown, message: RegExp) => assert.throws(() => void assertion(), message);

async function refundsTheOrder(overrides: HarnessOptions) {
  const run = await unedited.run(QUESTION, overrides);
  expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 });
  expect(run).toCostLessThan(0.02);
  return run;
}

void test('an unedited agent runs against a script', async () => {
  assert.equal((await refundsTheOrder({ script: [verify, refund, done] })).source, 'scripted');
});

void test('an unedited agent runs against a server', async () => {
  assert.equal((await refundsTheOrder({})).source, 'live');
});

void test('an unedited agent is recorded and replayed', async () => {
  const recording = mkdtempSync('recordings-');
  try {
    process.env.TRACESPEC_MODE = 'record';
    const recorded = await refundsTheOrder({ recording });
    process.env.TRACESPEC_MODE = 'replay';
    const replayed = await refundsTheOrder({ recording });
    // The server never gives the same text twice.
    assert.equal(replayed.output, recorded.output);
    await assert.rejects(unedited.run('Another question', { recording }), /no recording/);
  } finally {
    delete process.env.TRACESPEC_MODE;
  }
});

void test('each matcher passes, and fails under .not', async () => {
  const run = await agent.run(QUESTION);
  const all = (assertion = expect(run).not) => [
    () => assertion.toHaveCalledTool('issue_refund', { amount: 42 }),
    () => assertion.toHaveCalledToolTimes('issue_refund', 1),
    () => assertion.toHaveCalledTools(['issue_refund', 'verify_identity'], { exact: true }),
    () => assertion.toHaveCalledToolsInOrder(['verify_identity', 'issue_refund']),
    () => assertion.toHaveOnlyCalledTools([/^verify_/, 'issue_refund']),
    () => assertion.toMatchToolSequence([repeat(anyOf('get_order', 'verify_identity')), 'issue_refund']),
    () => assertion.toHaveNoToolErrors(),
    () => assertion.toHaveValidToolCalls(),
    () => assertion.toHaveNoRepeatedToolCalls(),
    () => assertion.toCostLessThan(0.02),
    () => assertion.toUseFewerTokensThan(331),
    () => assertion.toTakeLessThan(600_000),
    () => assertion.toTakeFewerStepsThan(4),
    () => assertion.toFollow(verifyFirst),
  ];
  for (const passing of all(expect(run))) void passing();
  for (const failing of all()) fails(failing, /Expected/);
  expect(run).not.toHaveCalledToolsInParallel(['verify_identity', 'issue_refund']);
  expect(run).not.toHaveHandedOffTo('billing');
});

void test('a failure explains itself', async () => {
  const run = await agent.run(QUESTION);
  expect(run).not.toHaveCalledTool('issue_refund', { amount: 420 });
  fails(() => expect(run).toHaveCalledTool('issue_refund', { amount: 420 }), /amount: expected 420, received 42/);
});

void test('.resolves', async () => {
  await expect(agent.run(QUESTION)).resolves.toHaveCalledTool('issue_refund');
  await expect(agent.run(QUESTION)).resolves.not.toHaveCalledTool('get_order');
  await assert.rejects(async () => expect(agent.run(QUESTION)).resolves.toHaveCalledTool('get_order'), /get_order/);
});

void test("the runner's asymmetric matchers", async () => {
  const run = await agent.run(QUESTION);
  expect(run).toHaveCalledTool('issue_refund', { amount: expect.any(Number), orderId: expect.stringMatching(/^10/) });
  expect(run).toHaveCalledTool('issue_refund', expect.objectContaining({ amount: 42 }));
  expect(run).toHaveCalledTool('verify_identity', exact({ customerId: expect.not.stringContaining('x') }));
  expect(run).toHaveCalledTool('issue_refund', {}, { result: { refunded: expect.closeTo(42.001, 2) } });
  fails(() => expect(run).toHaveCalledTool('issue_refund', { amount: expect.any(String) }), /amount: expected any/i);
});

void test('misuse fails under .not too', async () => {
  const pending = agent.run(QUESTION);
  const run = await pending;
  // @ts-expect-error
  fails(() => expect(run).not.toHaveCalledTool('issue_refnd'), /issue_refund/);
  // @ts-expect-error
  fails(() => expect(run).not.toHaveCalledTool('get_order', {}, { time: 1 }), /"time"/);
  fails(() => expect(run).not.toCostLessThan(NaN), /NaN/);
  fails(() => expect(run.output).not.toHaveCalledTool('get_order'), /Expected a trace/);
  fails(() => expect(pending).not.toHaveCalledTool('get_order'), /await/);
});

void test('"cannot tell" fails under .not too', async () => {
  const run = await agent.run(QUESTION, { script: [{ ...done, model: 'home-made' }] });
  fails(() => expect(run).toCostLessThan(1), /Cannot tell.*home-made/);
  fails(() => expect(run).not.toCostLessThan(1), /Cannot tell.*home-made/);
});

void test('prices come from the bundled table, or from the user', async () => {
  const listed = await agent.run(QUESTION, { script: [done] });
  expect(listed.metrics.costUsd).toBeCloseTo(0.00035, 10);
  const own = await agent.run(QUESTION, { script: [done], prices: { 'gpt-4o': { input: 1000, output: 0 } } });
  expect(own.metrics.costUsd).toBeCloseTo(0.1, 10);
});

void test('JSON Schema and Standard Schema', async () => {
  const run = await agent.run(QUESTION, {
    script: [{ toolCalls: [{ name: 'get_order', args: { orderId: 7 } }] }, done],
  });
  fails(() => expect(run).toHaveValidToolCalls(), /orderId/);
  const schemas = { issue_refund: z.object({ amount: z.number().max(10) }) };
  const refunded = await agent.run(QUESTION);
  fails(() => expect(refunded).toHaveValidToolCalls({ schemas }), /amount/);
});

void test('a broken rule rejects the run', async () => {
  await assert.rejects(unedited.run(QUESTION, { script: [refund, done] }), /verify_identity was never called/);
});

void test('lists of traces, and an async matcher', async () => {
  const runs = await agent.trials(QUESTION, 2);
  expect(runs).toCostLessThan(0.02, { of: 'max' });
  expect(runs).toPassAtRate(1, (run) => expect(run).toHaveCalledTool('issue_refund'));
  expect(runs).not.toPassAtRate(0.5, (run) => expect(run).toHaveCalledTool('get_order'));
  fails(() => expect(runs).toPassAtRate(1, () => {}), /return true or false/);

  const rates = { rate: 0.9, unacceptable: 0.2 };
  await expect(agent).toPassReliably(QUESTION, (run) => expect(run).toHaveCalledTool('issue_refund'), rates);
  await assert.rejects(async () => expect(agent).toPassReliably(QUESTION, () => false, rates), /90%/);
});

test('evaluates the cases of a CSV file, and decides between two agents', async () => {
  const cases = `${mkdtempSync('cases-')}/cases.csv`;
  writeFileSync(cases, 'Input;Expected\na;A\nb;B\n');
  const [shouter, echo] = [harness((text: string) => text.toUpperCase()), harness((text: string) => text)];
  const check = (run: { text: string | null }, row: { input: string; expected: string }) => run.text === row.expected;

  const result = await evaluate(shouter, { cases, check, scorers: { half: () => 0.5 } });
  expect(result).toPassAtRate(1);
  fails(() => expect(result).toScoreAtLeast('half', 0.6), /but it is 0.50/);
  await expect(shouter).toBeBetterThan(echo, { cases, check });
  await assert.rejects(async () => expect(echo).toBeNoWorseThan(shouter, { cases, check }), /Worse on 2 cases/);
});

if (extras.snapshots) {
  void test('a trace is snapshotted as its outline', async () => {
    const run = await agent.run(QUESTION, { script: [verify, done] });
    (expect(run) as unknown as { toMatchInlineSnapshot(text: string): void }).toMatchInlineSnapshot(`
      Trace (completed)
      step 1
        verify_identity({ customerId: "c1" }) ok
      step 2
    `);
  });
}

extras.testWithOwnExpect?.("the test's own expect", async (own) => {
  const run = await agent.run(QUESTION);
  own(run).toHaveCalledTool('issue_refund');
  fails(() => own(run).toHaveCalledTool('get_order'), /get_order/);
  own([run]).toPassAtRate(1, ({ status }) => {
    own(status).toBe('completed');
  });
});

if (extras.testFailingSoftly) {
  let wentOn = false;
  extras.testFailingSoftly('a soft assertion fails its test', async (soft) => {
    soft(await agent.run(QUESTION)).toHaveCalledTool('get_order');
    wentOn = true;
  });
  void test('but lets it go on', () => assert.ok(wentOn));
}
