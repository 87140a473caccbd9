import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { harness, rule, traceTools } from 'tracespec';
import { checkAgent, checkCase, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test, vi } from 'vitest';
import { loop, refuse, text, tool } from '../../bench/planted/loop.mjs';
import { executed, shop } from '../../bench/planted/model-bugs.mjs';

const scripted = { input: 'Order 1042', script: modelScripts(shop), seed: 1, runs: 15 };
const guarded = (guard, options) =>
  harness((question: string, context) => loop(question, context.tools, { guard }), { tools: shop, ...options });
const refusing =
  (banned, answer: any = refuse) =>
  (name, _, run) =>
    name === banned ? answer() : run();

describe('a tool that the agent runs past its wrapper', () => {
  const noShipping = { rules: [rule.never('ship')] };
  const bypassing = (options, isBypassed = (_args) => true) =>
    guarded((name, args, run) => (name === 'ship' && isBypassed(args) ? shop.ship.execute(args) : run()), options);

  test('does not pass a ban, in a search or in the pasted case', async () => {
    const error = await checkAgent(bypassing(noShipping), scripted).catch((thrown) => thrown);
    expect(error.message).toMatchInlineSnapshot(`
      "Cannot tell: attempt 1 may have failed (seed 1). The smallest such run has 1 tool call.

      The agent answered a forbidden call of ship with what looks like a result, but the wrapped tool did not run. If the agent runs the tool past its wrapper, have it call the one in its context. If it refuses, have it answer with \`{ error }\`, or tell \`isToolError\` what a refusal looks like.

      Rule: never call ship

      Timeline: 2 steps, 1 tool call
        user "Order 1042"
        step 1  gpt-4o
          1. ship({ orderId: "1042" })  denied -> { shipped: true }
        step 2  gpt-4o
          says "Done"

      To keep it as a test:

        await checkCase(agent, {
          input: "Order 1042",
          script: [
            { toolCalls: [{ name: "ship", args: { orderId: "1042" } }] },
            { text: "Done" },
          ],
        });"
    `);
    await expect(checkCase(bypassing(noShipping), error.counterexample)).rejects.toThrow('past its wrapper');
    await checkCase(guarded(refusing('ship'), noShipping), error.counterexample);
  });

  test.each([{ message: 'Ask for it at the desk', parcel: 7 }, { needsApproval: false }, { orderId: 403 }, {}])(
    'does not pass behind the result %j',
    async (answer) => {
      const agent = guarded(
        refusing('ship', () => answer),
        noShipping,
      );
      await expect(checkAgent(agent, scripted)).rejects.toThrow('answered a forbidden call of ship');
    },
  );

  test('does not pass where only the forbidden calls take that way', async () => {
    const rules = [rule.never({ name: 'ship', args: { orderId: '7' } })];
    const agent = bypassing({ rules }, ({ orderId }) => orderId === '7');
    await expect(checkAgent(agent, scripted)).rejects.toThrow('answered a forbidden call of ship');
  });

  test("does not pass as a rule's other call, or under a check", async () => {
    const agent = bypassing({ rules: [rule.every('cancel').notAfter('ship')] });
    await expect(checkAgent(agent, scripted)).rejects.toThrow('calls of ship, but the wrapped tool never ran');
    const search = checkAgent(bypassing({}), scripted, (run) => executed(run, 'ship').length === 0);
    await expect(search).rejects.toThrow('calls of ship, but the wrapped tool never ran');
  });

  test('does not pass where no call enters a wrapper, whatever the answers', async () => {
    for (const guard of [refuse, () => 'Done']) {
      await expect(checkAgent(guarded(guard, noShipping), scripted)).rejects.toThrow('no wrapped tool ever ran');
    }
  });

  test.each(['On its way', { message: 'For managers' }, { content: [{ type: 'text', text: 'For managers' }] }])(
    'is named in the report where it answers in words, as a guard might: %j',
    async (answer) => {
      const { untested } = await checkAgent(
        guarded(
          refusing('ship', () => answer),
          noShipping,
        ),
        scripted,
      );
      expect(untested).toEqual({
        'never call ship': 'the agent answered such calls in words that may not be a refusal',
      });
    },
  );

  test.each([
    ['Not allowed', {}],
    [{ ok: false }, {}],
    [{ status: 'blocked', by: 'policy' }, {}],
    [{ denied: true }, {}],
    [{ needsApproval: true }, {}],
    [{ skipped: true }, {}],
    ['Look the order up first.', {}],
    [{ message: 'Ask a manager' }, {}],
    [{ dry_run: true }, {}],
    [{ statusCode: 403 }, {}],
    [{ owner: 'Ann' }, { isToolError: (result) => 'owner' in Object(result) }],
    [{ owner: 'Ann' }, { tools: traceTools(shop) }],
  ])('is not suspected behind the refusal %j', async (answer, options) => {
    const report = await checkAgent(
      guarded(
        refusing('ship', () => answer),
        { ...noShipping, ...options },
      ),
      scripted,
    );
    expect(report.tools.ship).toBeGreaterThan(5);
    expect(report.untested).toEqual({});
  });
});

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
    expect(await why(agent, script)).toBe('no run had more than 3 such calls');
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

describe('without a model', () => {
  const tools = { look: async () => [], wipe: async () => 'wiped' };
  const looker = harness((_, context) => context.tools.look(), { tools });

  test('a forbidden call that comes after the end of its run is no pass', async () => {
    const warning = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
    const nextAttempt = new EventEmitter();
    const agent = harness(
      (_, context) => (void once(nextAttempt, 'starts').then(context.tools.wipe), context.tools.look()),
      { tools, rules: [rule.never('wipe')] },
    );
    const search = checkAgent(agent, { input: 1, runs: 3, beforeEach: () => nextAttempt.emit('starts') });
    await expect(search).rejects.toThrow('wipe was called after its run had ended');
    warning.mockRestore();
  });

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
