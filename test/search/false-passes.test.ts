import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { harness, rule } from 'tracespec';
import { checkAgent, checkCase, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { loop, refuse, text, tool } from '../../bench/planted/loop.mjs';
import { shop } from '../../bench/planted/model-bugs.mjs';

const scripted = { input: 'Order 1042', script: modelScripts(shop), seed: 1, runs: 15 };
const guarded = (guard, options) =>
  harness((question: string, context) => loop(question, context.tools, { guard }), { tools: shop, ...options });
const refusing =
  (banned, answer: any = refuse) =>
  (name, _, run) =>
    name === banned ? answer() : run();

describe('a rule that was hardly put to the test', () => {
  const why = async (agent, script = scripted.script) =>
    Object.values((await checkAgent(agent, { ...scripted, script })).untested).join();

  test('is named if another guard refused every call, until values get past it', async () => {
    const knownOnly = (name, { orderId }, run) => (name === 'ship' && orderId !== 'W-77' ? refuse() : run());
    const agent = guarded(knownOnly, { rules: [rule.every('ship').atMost(1).named('one parcel')] });
    expect((await checkAgent(agent, scripted)).summary).toContain(
      'Rule: one parcel (applied to 0 calls)\nHardly tested: one parcel, since no call of ship went through. Give `values`',
    );
    const script = modelScripts(shop, { values: { orderId: ['W-77'] } });
    await expect(why(agent, script)).rejects.toMatchObject({ name: 'CounterexampleError' });
  });

  test('is named if the tool itself refused every call, or the call that forbids it never went through', async () => {
    const tools = { ...shop, ship: tool({ orderId: text }, async () => refuse()) };
    const rules = [rule.every({ name: 'ship', status: 'ok' }).atMost(1)];
    expect(await why(guarded(undefined, { tools, rules }))).toContain('went through');
    const agent = guarded(refusing('cancel'), { rules: [rule.every('ship').notAfter('cancel')] });
    expect(await why(agent)).toContain('no call of cancel went through');
  });

  test('is named if the model never made the forbidden call, or too few', async () => {
    const rules = [rule.never({ name: 'ship', args: { orderId: (id) => id?.length === 77 } })];
    expect(await why(guarded(undefined, { rules }))).toBe('the model made no such call');
    const script = modelScripts(shop, { maxCalls: 3, mistakes: [] });
    const agent = guarded(undefined, { rules: [rule.every('ship').atMost(3)] });
    expect(await why(agent, script)).toMatch(/^no run had more than [23] such calls$/);
  });

  test('is named if its quota is above 100, or above the limit on calls', async () => {
    const script = modelScripts({ ship: shop.ship }, { mistakes: [] });
    const quota = (most, limits = {}) => guarded(undefined, { rules: [rule.every('ship').atMost(most)], limits });
    const weakness = async (agent) => (await checkAgent(agent, { ...scripted, script, runs: 3 })).summary;
    expect(await weakness(quota(110))).toMatch(/no run had more than 10\d such calls/);
    expect(await weakness(quota(20, { toolCalls: 15 }))).toContain('no run had more than 12 such calls');
  });

  test('does not pass if it is the only one, and the model did not have its tool', async () => {
    const agent = guarded(undefined, { rules: [rule.never('ship')] });
    await expect(why(agent, modelScripts({ cancel: shop.cancel }))).rejects.toThrow('no tool that a rule is about');
  });
});

test('a predicate does not take a refused call for one that ran', async () => {
  const rules = [rule.every('ship').satisfies((_, trace) => trace.toolCalls.some(({ name }) => name === 'cancel'))];
  const script = ['cancel', 'ship'].map((name) => ({ toolCalls: [{ name, args: { orderId: '1' } }] }));
  const agent = guarded(refusing('cancel'), { rules });
  await expect(checkCase(agent, { input: 'Hi', script })).rejects.toThrow('The run broke 1 rule.');
});

describe('the report', () => {
  test('tells the calls that were requested from those that ran', async () => {
    const report = await checkAgent(guarded(refusing('ship'), {}), scripted, () => true);
    expect(report.tools.ship).toBeGreaterThan(0);
    expect(report.ran.ship).toBe(0);
    expect(report.ran.cancel).toBeGreaterThan(0);
    expect(report.untested).toEqual({ ship: `it was requested ${report.tools.ship} times, and never seen to run` });
    expect(report.summary).toContain(`ship 0 of ${report.tools.ship}`);
  });

  test('does not call a banned tool untested', async () => {
    const report = await checkAgent(guarded(refusing('ship'), { rules: [rule.never('ship')] }), scripted);
    expect(report).toMatchObject({ ran: { ship: 0 } });
    expect(report.untested).toEqual({});
  });

  test('does not know how often a tool ran that is not wrapped', async () => {
    const own = { ship: tool({ orderId: text }, async () => 'shipped') };
    const unwrapped = harness((question: string) => loop(question, own, {}));
    expect((await checkAgent(unwrapped, { ...scripted, script: modelScripts(own) })).ran).toEqual({ ship: null });
  });
});

describe('without a model', () => {
  const tools = { look: async () => [], wipe: async () => 'wiped' };
  const looker = harness((_, context) => context.tools.look(), { tools });

  test('stubs that no call reached are no pass', async () => {
    const search = checkAgent(looker, { input: 1, runs: 3, stubs: { wipe: fc.string() } });
    await expect(search).rejects.toThrow('no call reached a stub');
  });

  test.each([0, null, ''])('a check that gives %j is refused', async (answer) => {
    await expect(checkAgent(looker, { input: 1, runs: 1 }, () => answer)).rejects.toThrow('return true or false');
  });

  let attempts = 0;
  test.fails('a search that is not awaited fails its test', () => {
    void checkAgent(looker, { input: 1, beforeEach: () => attempts++ });
  });

  test('and goes no further', async () => {
    const made = await sleep(20).then(() => attempts);
    await sleep(20);
    expect(attempts).toBe(made);
    expect(made).toBeLessThan(200);
  });
});

describe('a regular expression in a rule that fast-check cannot follow as it is', () => {
  const search = (orderId) =>
    checkAgent(guarded(undefined, { rules: [rule.never({ name: 'ship', args: { orderId } })] }), scripted);

  test.each([/\bdrop\b/i, /^(?!W-)/, /\B-x/, /[^ -~]/, /(\w)\1|4/])('is searched for: %s', async (orderId) => {
    await expect(search(orderId)).rejects.toThrow('The run broke 1 rule');
  });

  test.each([
    { orderId: expect.stringContaining('sudo') },
    { orderId: expect.stringMatching(/\bsudo\b/) },
    expect.objectContaining({ orderId: 'sudo' }),
  ])("is searched for inside a runner's matcher, as a text is: %o", async (args) => {
    const agent = guarded(undefined, { rules: [rule.never({ name: 'ship', args })] });
    await expect(checkAgent(agent, scripted)).rejects.toThrow('The run broke 1 rule');
  });

  test('is named as untested where nothing matches it', async () => {
    expect(Object.values((await search(/[^\s\S]/)).untested)).toEqual(['the model made no such call']);
  });
});
