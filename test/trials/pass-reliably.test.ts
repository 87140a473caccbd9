import { setImmediate } from 'node:timers/promises';
import { harness, rule, sequentialTest } from 'tracespec';
import { expect, test } from 'vitest';
import { startProvider } from '../support/provider.ts';
import { asking, failureOf, OUTAGE, patterned, seededRandom } from './agents.ts';

const refunded = (run) => expect(run).toHaveCalledTool('refund');
const target = { rate: 0.9, unacceptable: 0.7 };

test('a perfect agent passes in 12 runs, and a broken one fails in 3', async () => {
  const [good, bad] = [patterned('r'), patterned('s')];
  await expect(good).toPassReliably('go', refunded, target);
  await expect(bad).not.toPassReliably('go', refunded);
  expect([good.seen.runs, bad.seen.runs]).toEqual([12, 3]);
});

test('concurrency changes neither the verdict nor the number of runs, even where failures end first', async () => {
  const random = seededRandom(3);
  const { decide, maxRuns } = sequentialTest(target);
  for (let round = 0; round < 30; round++) {
    const results = Array.from({ length: maxRuns }, () => random() < 0.8);
    let [passed, runs] = [0, 0];
    while (decide(passed, runs - passed) === undefined) passed += Number(results[runs++]);

    let [started, active, most] = [0, 0, 0];
    const agent = harness(async () => {
      const result = results[started++];
      most = Math.max(most, ++active);
      if (result) await setImmediate();
      active--;
      return result;
    });
    const concurrency = 1 + (round % 8);
    const assertion = decide(passed, runs - passed) ? expect(agent) : expect(agent).not;
    await assertion.toPassReliably('go', async (run) => run.output, { ...target, concurrency });
    expect(started).toBe(runs);
    expect(most).toBeLessThanOrEqual(concurrency);
  }
});

test('a failure gives the interval, the causes and a timeline for each', async () => {
  expect(await failureOf(() => expect(patterned('rsrt')).toPassReliably('go', refunded))).toMatchInlineSnapshot(`
    "Expected the agent to pass 90% of the time, but 4 of 8 passed: 50%, with a 95% interval of 20% to 86.8%.

    An agent that passes 90% of the time fails this test at most 5% of the time.

    Cause 1, in 2 runs (2, 6):
      Expected a call of refund, but found none.
    Cause 2, in 2 runs (4, 8):
      The run failed: Error: Order 4 is locked

    Cause 1, run 2: 1 step, 1 tool call, $0.01
      user "go"
      step 1  acme  $0.01
        1. search({ orderId: 2 })  ok -> "found"

    Cause 2, run 4: 1 step, 0 tool calls, $0.01
      user "go"
      step 1  acme  $0.01
      failed: Order 4 is locked"
  `);
  expect(await failureOf(() => expect(patterned('r')).not.toPassReliably('go', refunded))).toMatchInlineSnapshot(`
    "Expected the agent not to pass 90% of the time, but 12 of 12 passed: 100%, with a 95% interval of 73.5% to 100%.

    An agent that passes 70% of the time passes this test at most 5% of the time."
  `);
});

test('an async check is awaited', async () => {
  await expect(patterned('s')).not.toPassReliably('go', async (run) => refunded(await setImmediate(run)));
});

test('a broken rule fails at once, without waiting for slower runs', async () => {
  const signals: AbortSignal[] = [];
  const agent = harness(
    (_input, { tools, signal }) => (signals.push(signal) === 2 ? tools.purge({}) : new Promise(() => {})),
    { tools: { purge: (_args) => 'gone' }, rules: [rule.never('purge')] },
  );
  expect(await failureOf(() => expect(agent).toPassReliably('go', () => true))).toMatchInlineSnapshot(`
    "Run 2 broke a rule, which no pass rate excuses.

    Rule: never call purge
      call 1: purge({}) - it is forbidden

    Timeline: 1 tool call
      user "go"
    >   1. purge({})  ok -> "gone"  <- breaks a rule
      failed: Broken: never call purge"
  `);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true, false, true]);
});

test('a run that the budget cut short has not broken a rule by leaving work undone', async () => {
  await using provider = await startProvider(() => ({ text: 'Yes' }));
  const ask = asking(provider);
  const agent = harness(async (_input, { tools }) => [tools.open(), await ask('a'), await ask('b'), tools.close()], {
    tools: { open() {}, close() {} },
    rules: [rule.every('open').followedBy('close')],
  });
  const message = await failureOf(() => expect(agent).toPassReliably('go', () => true, { budgetUsd: 1e-6 }));
  expect(message).toMatch(/^Cannot tell: the trials have spent/);
});

test('a limit fails its trial', async () => {
  const options = { limits: { toolCalls: 0 } };
  expect(await failureOf(() => expect(patterned('r')).toPassReliably('go', () => true, options))).toContain(
    '0 of 3 passed',
  );
});

test('an outage, a spent budget and a check that cannot tell give no verdict', async () => {
  await using provider = await startProvider([{ text: 'Yes', repeat: 2 }, OUTAGE]);
  const messages = [
    () => expect(harness(asking(provider))).not.toPassReliably('go', () => true, { concurrency: 1 }),
    () => expect(patterned('r')).not.toPassReliably('go', refunded, { budgetUsd: 0.05 }),
    () => expect(patterned('r')).not.toPassReliably('go', (run) => expect(run).toUseFewerTokensThan(9)),
  ].map(failureOf);
  expect(await Promise.all(messages)).toMatchInlineSnapshot(`
    [
      "Cannot tell: in run 3, the last model request was refused with HTTP 503: Overloaded
    So far 2 of 2 passed; a verdict needs at least 3 more runs.",
      "Cannot tell: the trials have spent $0.05, and \`budgetUsd\` is $0.05.
    So far 5 of 5 passed; a verdict needs at least 4 more runs.",
      "Cannot tell: in run 1, step 1 has no token usage. In a script, give each step \`usage\`; for a Chat Completions stream, set \`stream_options: { include_usage: true }\`; in an event, pass \`usage\`.",
    ]
  `);
});

test('misuse is refused', async () => {
  const agent = patterned('r');
  const misuses: any[] = [
    [await agent.run('go'), refunded],
    [() => {}, refunded],
    [agent, target],
    [agent, refunded, { unaceptable: 0.5 }],
    [agent, refunded, 0.9],
    [agent, (run) => expect(run).toHaveCalledTool('refnud')],
    [agent, refunded, { stubs: { refnud: 1 } }],
  ];
  const messages = misuses.map(([subject, ...rest]) =>
    failureOf(() => (expect(subject).not as any).toPassReliably('go', ...rest)),
  );
  expect((await Promise.all(messages)).map((message) => message.split(/,? (It takes|unacceptable,)/)[0]))
    .toMatchInlineSnapshot(`
      [
        "Expected an agent made by \`harness\`, but received what it ran. For a list of traces, use toPassAtRate.",
        "Expected an agent made by \`harness\`, but received [function].",
        "The check must be a function, but is { rate: 0.9, unacceptable: 0.7 }.",
        "toPassReliably has no option "unaceptable". Did you mean "unacceptable"?",
        "toPassReliably takes an object with rate",
        "There is no tool "refnud". Did you mean "refund"? If it is rightly missing, write absent("refnud").",
        "There is no tool "refnud" to stub. Did you mean "refund"? If it is the tool of a sub-agent or an MCP server that the run has not reached, declare it: \`tools: { refnud: {} }\`.",
      ]
    `);
});
