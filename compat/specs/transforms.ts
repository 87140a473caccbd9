// No verdict depends on a function's source. These run plain, under coverage, minified and compiled for ES2016.
import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { type AgentContext, harness, instrument, rule, type Trace } from 'tracespec';
import { checkAgent, faultPlans } from 'tracespec/fast-check';
import { expect, test } from './host.js';

void test('this file has been through the transform that is named, and no other', () => {
  const source = String(async (longName: number) => longName);
  const seen = {
    istanbul: /cov_\w+\(\)/.test(source),
    minify: !source.includes('longName'),
    es2016: !source.includes('async'),
  };
  const names = Object.entries(seen).flatMap(([name, isSeen]) => (isSeen ? name : []));
  assert.equal(names.join(), process.env.COMPAT_TRANSFORM ?? '');
});

/** A new tool for each test, so that none has been seen to run. */
function bank() {
  const charged: number[] = [];
  const charge = async ({ amount }: { amount: number }) => {
    charged.push(amount);
    return { paid: amount };
  };
  return { charged, charge };
}
type Context = AgentContext<{ charge: ReturnType<typeof bank>['charge'] }>;

void test('an agent with two parameters gets the context, however it writes them', async () => {
  const agents = [
    (amount: number, context: Context) => context.tools.charge({ amount }),
    async (amount: number, { tools }: Context) => await tools.charge({ amount }),
    async function (amount: number, { tools: { charge } }: Context) {
      return charge({ amount });
    },
    instrument(async (amount: number, { tools }: Context) => tools.charge({ amount })),
  ];
  for (const agent of agents) {
    const { charged, charge } = bank();
    const run = await harness(agent, { tools: { charge }, stubs: { charge: { paid: 0 } } }).run(5);
    assert.deepEqual([run.output, charged], [{ paid: 0 }, []]);
  }
});

void test('a parameter with a default keeps it, and a stub still holds', async () => {
  const { charged, charge } = bank();
  const real = { charge };
  const agents = [
    (amount: number, { tools } = { tools: real }) => tools.charge({ amount }),
    async (amount: number, options = {}) => {
      assert.deepEqual(options, {});
      return real.charge({ amount });
    },
  ];
  for (const agent of agents) {
    const run = await harness(agent, { tools: real, stubs: { charge: { paid: 0 } } }).run(5);
    assert.deepEqual([run.output, charged], [{ paid: 0 }, []]);
  }
});

type Receipt = { total: number; ok?: boolean };
type Run = Trace<unknown, Receipt>;

void test('a check passes by true or by an assertion, and undefined alone is misuse', async () => {
  const runs = await harness((total: number): Receipt => ({ total })).trials(42, 2);
  const hasTotal = (run: Run, total: number) => void expect(run.output.total).toBe(total);

  expect(runs).toPassAtRate(1, ({ output }) => output.total === 42);
  expect(runs).toPassAtRate(1, (run) => (run.output ? hasTotal(run, 42) : hasTotal(run, 0)));
  expect(runs).not.toPassAtRate(0.5, ({ output }) => Boolean(output.ok));
  expect(runs).not.toPassAtRate(0.5, (run) => hasTotal(run, 0));

  const silent = [
    ({ output: { ok } }: Run) => ok,
    (run: Run) => {
      if (!run.output) return false;
      return run.output.ok;
    },
    (run: Run) => {
      if (run.output.ok) expect(run).toHaveNoToolErrors();
    },
  ];
  for (const check of silent) {
    assert.throws(() => expect(runs).toPassAtRate(1, check), /return true or false/);
    assert.throws(() => expect(runs).not.toPassAtRate(1, check), /return true or false/);
  }
});

void test('so does an async check', async () => {
  const agent = harness((total: number): Receipt => ({ total }));
  const rates = { rate: 0.9, unacceptable: 0.2 };
  await expect(agent).toPassReliably(
    42,
    async (run: Trace) => void expect(await Promise.resolve(run.output)).toEqual({ total: 42 }),
    rates,
  );
  await assert.rejects(async () => expect(agent).toPassReliably(42, async () => false, rates), /90%/);
  await assert.rejects(
    async () => expect(agent).toPassReliably(42, async () => undefined, rates),
    /return true or false/,
  );
});

void test('so does a predicate, in a pattern and in a rule', async () => {
  const { charge } = bank();
  const run = await harness((amount: number, { tools }) => tools.charge({ amount }), { tools: { charge } }).run(5);
  const every = rule.every('charge');

  expect(run).toHaveCalledTool('charge', { amount: (amount) => amount < 10 });
  expect(run).toHaveCalledTool('charge', { amount: (amount) => void expect(amount).toBe(5) });
  expect(run).not.toHaveCalledTool('charge', { amount: (amount) => amount > 10 });
  expect(run).toFollow(every.satisfies<{ amount: number }>(({ args }) => args.amount < 10));
  expect(run).not.toFollow(every.satisfies<{ amount: number }>(({ args }) => args.amount > 10));

  const silent = every.satisfies<{ approved?: boolean }>(({ args: { approved } }) => approved);
  assert.throws(() => expect(run).toFollow(silent), /return true or false/);
  assert.throws(() => expect(run).not.toHaveCalledTool('charge', { amount: () => undefined }), /return true or false/);
});

const FAULTS = [{ tool: 'charge', call: 1, kind: 'throw' }] as const;

void test('an agent that awaits a tool meets its fault, and then its stub', async () => {
  const { charged, charge } = bank();
  const retrying = async (amount: number, { tools }: Context) => {
    try {
      return await tools.charge({ amount });
    } catch {
      return await tools.charge({ amount });
    }
  };
  const run = await harness(retrying, { tools: { charge }, stubs: { charge: { paid: 0 } }, faults: FAULTS }).run(5);
  assert.deepEqual(
    [run.toolCalls.map(({ status }) => status), run.output, charged],
    [['error', 'ok'], { paid: 0 }, []],
  );
});

void test('a double answers with a promise for a tool that is declared async, or was seen to be', async () => {
  const doubles = { stubs: { charge: { paid: 0 } }, faults: FAULTS };
  const retry = (charge: () => Promise<unknown>) => charge().catch(() => charge().then((result) => result));

  const declared = harness((amount: number, { tools }) => retry(() => tools.charge.execute({ amount })), {
    tools: { charge: { execute: bank().charge, async: true } },
  });
  assert.deepEqual((await declared.run(5, doubles)).output, { paid: 0 });

  const seen = harness((amount: number, { tools }) => retry(() => tools.charge({ amount })), {
    tools: { charge: bank().charge },
  });
  await seen.run(5);
  assert.deepEqual((await seen.run(5, doubles)).output, { paid: 0 });
});

void test('a search finds a double charge, and reads its check as trials do', async () => {
  const retrying = harness(
    (amount: number, { tools }) => tools.charge({ amount }).catch(() => tools.charge({ amount })),
    { tools: { charge: bank().charge }, rules: [rule.every({ name: 'charge', executed: true }).atMost(1)] },
  );
  const search = { input: fc.nat(), runs: 20, seed: 1 };
  await assert.rejects(
    checkAgent(retrying, { ...search, faults: faultPlans(['charge']), mayThrow: /charge/ }),
    /at most once/,
  );
  await checkAgent(retrying, search, (run) => {
    if (run.input !== 0) expect(run).toHaveCalledToolTimes('charge', 1);
  });
  await assert.rejects(
    checkAgent(retrying, search, ({ metadata: { ok } }) => ok as undefined),
    /return true or false/,
  );
});
