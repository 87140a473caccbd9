import * as fc from 'fast-check';
import { anyCall, anyOf, anyOrder, exact, harness, optional, repeat, rule, violations } from 'tracespec';
import { faultPlans, modelScripts, toolSequences } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';

const sample = (arbitrary, numRuns = 80) => fc.sample<any>(arbitrary, { numRuns, seed: 3 });
const tool = (shape, execute: any = () => ({})) => ({ inputSchema: z.object(shape), execute });
const id = z.string();
const tools = {
  verify: tool({ customerId: id }, () => ({ verified: true })),
  refund: tool({ customerId: id, orderId: id, amount: z.number().min(0) }),
  cancel: tool({ id }),
  ship: tool({ orderId: id }),
  open: tool({ path: id }, ({ path }) => ({ handle: `h-${path}` })),
  read: tool({ handle: id }),
  close: tool({ path: id }),
  wipe: tool({}),
};
const results = { open: tools.open.execute };
const agent = harness((calls: any[], context) => calls.map(({ name, args }) => context.tools[name].execute(args)), {
  tools,
});
const runAll = async (arbitrary) => Promise.all((await sample(arbitrary)).map((calls) => agent.run(calls)));

const rules = [
  rule.never('wipe'),
  rule.every('refund').after({ name: 'verify', result: { verified: true } }, { same: 'customerId' }),
  rule.every('refund').atMost(1, { per: 'orderId' }),
  rule.every('refund').satisfies((call) => call.args.amount <= 500),
  rule.every('ship').notAfter('cancel', { same: { call: 'orderId', other: 'id' } }),
  rule.every('open').followedBy('close', { same: 'path' }),
  rule.every('read').after('open', { same: { call: 'handle', result: 'handle' } }),
];

describe('toolSequences', () => {
  test('gives valid calls of every tool, in which the same id and another both turn up often', async () => {
    const runs = await runAll(toolSequences(tools));
    for (const run of runs) expect(run).toHaveValidToolCalls();
    expect(new Set(runs.flatMap((run) => run.toolCalls.map(({ name }) => name))).size).toBe(8);

    const ids = runs.map((run) => run.toolCalls.flatMap(({ args }: any) => args.orderId ?? []));
    const areSame = ids.flatMap((list) => list.slice(1).map((value, place) => value === list[place]));
    const share = areSame.filter(Boolean).length / areSame.length;
    expect(share).toBeGreaterThan(0.3);
    expect(share).toBeLessThan(0.9);
  });

  test('takes values from pools and from earlier results', async () => {
    const values = { order_id: ['1042', '2077'] };
    const calls = (await sample(toolSequences(tools, { values, results }), 300)).flat();
    expect(new Set(calls.flatMap(({ args }) => args.orderId ?? []))).toEqual(new Set(['1042', '2077']));
    expect(calls.filter(({ args }) => args.handle?.startsWith('h-')).length).toBeGreaterThan(5);
  });

  test('fits steps', async () => {
    const steps = [
      optional('verify'),
      anyOrder({ name: 'refund', args: { orderId: /^W\d{3}$/, amount: (amount) => amount > 100 } }, /^(ship|cancel)$/),
      repeat(anyOf('read', ['open', { name: 'close', args: exact({ path: '/tmp' }) }]), { min: 1 }),
      anyCall,
    ];
    const runs = await runAll(toolSequences(tools, { fitting: steps as any }));
    for (const run of runs) expect(run).toMatchToolSequence(steps as any);
    expect(new Set(runs.map((run) => run.toolCalls.map(({ name }) => name).join())).size).toBeGreaterThan(40);
  });

  test('follows rules, and still triggers them', async () => {
    const runs = await runAll(toolSequences(tools, { following: rules, results }));
    expect(runs).toFollow(...rules);
    for (const name of ['refund', 'ship', 'open', 'read']) {
      expect(runs.filter((run) => run.toolCalls.some((call) => call.name === name)).length).toBeGreaterThan(8);
    }
    expect(Math.max(...runs.map((run) => run.toolCalls.length))).toBe(10);
  });

  test.each(rules)('breaks just one rule: %s', async (breaking) => {
    for (const calls of await sample(toolSequences(tools, { following: rules, breaking, results }), 25)) {
      const broken = violations(await agent.run(calls), rules).map((violation) => violation.rule);
      expect(new Set(broken)).toEqual(new Set([breaking.description]));
    }
  });

  test('takes what the pools hold as said by the user', async () => {
    const [grounded, values] = [rule.every('ship').groundedIn('orderId'), { orderId: ['1042'] }];
    const shipped = async (options) =>
      (await sample(toolSequences(tools, { values, ...options }), 30)).map((calls) =>
        calls.filter(({ name }) => name === 'ship').map(({ args }) => args.orderId),
      );
    expect(new Set((await shipped({ following: [grounded] })).flat())).toEqual(new Set(['1042']));
    for (const ids of await shipped({ breaking: grounded })) expect(ids.some((one) => one !== '1042')).toBe(true);
  });

  test('shrinks in a plain property, with the matcher as the cause', async () => {
    const property = fc.asyncProperty(toolSequences(tools), async (calls) => {
      expect(await agent.run(calls)).not.toHaveCalledTool('wipe');
    });
    const error = await fc.assert(property, { seed: 1 }).catch((thrown) => thrown);
    expect(error.cause.message).toMatch(/Timeline: [1-3] tool calls?/);
  });

  test.each([
    [{ fitting: ['refnud'] }, 'None of the tools fits refnud. Did you mean "refund"?'],
    [
      { fitting: [{ name: 'refund', args: { amount: -1 } }] },
      'no arguments were found that fit both it and the schema',
    ],
    [{ fitting: [], following: rules.slice(0, 1) }, 'either `fitting` or rules'],
    [{ following: rules }, 'reads the result of open. Give it in `results`.'],
    [{ breaking: rules[2], maxCalls: 1 }, 'none of up to 1 call breaks'],
    [{ values: { orderId: [] } }, 'values must be { argument: [value, ...] }'],
    [{ maxCall: 3 }, 'Did you mean "maxCalls"?'],
  ])('refuses bad options: %#', async (options: any, message) => {
    await expect((async () => sample(toolSequences(tools, options), 1))()).rejects.toThrow(message);
  });
});

describe('modelScripts', () => {
  test('makes every kind of mistake, and never runs out', async () => {
    const scripts = await sample(modelScripts(tools), 150);
    const calls = scripts.flat().flatMap((step) => step.toolCalls ?? []);
    expect(scripts.every((script) => script.at(-1).repeat === Infinity)).toBe(true);
    expect(scripts.some((script) => script.at(-1).toolCalls)).toBe(true);
    expect(scripts.flat().some((step) => step.toolCalls?.length > 1)).toBe(true);
    expect(calls.some(({ name }) => !(name in tools))).toBe(true);
    expect(calls.some(({ rawArgs }) => rawArgs)).toBe(true);
    expect(calls.some(({ name, args }) => args && tools[name]?.inputSchema.safeParse(args).error)).toBe(true);
  });

  test('makes none on request, and reads tools in a provider format', async () => {
    const offered = [
      { type: 'function', function: { name: 'ship', parameters: z.toJSONSchema(tools.ship.inputSchema) } },
    ];
    for (const script of await sample(modelScripts(offered, { mistakes: [], maxCalls: 4, text: '{}' }))) {
      const calls = script.flatMap((step) => step.toolCalls ?? []);
      expect(script.at(-1)).toEqual({ text: '{}', repeat: Infinity });
      expect(calls.length).toBeLessThanOrEqual(4);
      for (const call of calls) expect(call).toEqual({ name: 'ship', args: { orderId: expect.any(String) } });
    }
  });
});

describe('faultPlans', () => {
  test('puts every kind at early calls, later calls and every call, in plans that a harness takes', async () => {
    const plans = await sample(faultPlans(['ship', 'read']), 300);
    const seen = new Set(plans.flat().map(({ call, kind }) => `${call} ${kind}`));
    for (const call of [1, 4, 'every']) {
      for (const kind of ['throw', 'timeout', 'lost-reply', 'empty', 'malformed'])
        expect(seen).toContain(`${call} ${kind}`);
    }
    for (const faults of plans) await agent.run([], { faults });
  });

  test('keeps to its options', async () => {
    const plans = await sample(faultPlans(tools, { kinds: ['timeout'], maxFaults: 1, maxCall: 2 }));
    expect(Math.max(...plans.map((plan) => plan.length))).toBe(1);
    expect(new Set(plans.flat().map(({ call, kind }) => `${call} ${kind}`))).toEqual(
      new Set(['1 timeout', '2 timeout']),
    );
    expect(() => faultPlans([])).toThrow('faultPlans takes tools');
  });
});
