import * as fc from 'fast-check';
import { harness, rule, traceTools } from 'tracespec';
import { checkAgent, checkCase, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test, vi } from 'vitest';
import { loop, refuse, text, tool } from '../../bench/planted/loop.mjs';
import { failure, paste } from './support.ts';

const newTools = () => ({
  cancel: tool({ orderId: text }, async () => ({ cancelled: true })),
  ship: tool({ orderId: text }, async () => ({ shipped: true })),
});
const scripted = { input: 'Order 1042', script: modelScripts(newTools()), seed: 1, runs: 15 };
const noShipping = { rules: [rule.never('ship')] };
const call = (name, orderId = '1') => ({ toolCalls: [{ name, args: { orderId } }] });

/** An agent whose calls of `ship` go to `answer`, which is not the wrapped tool. `run` is. */
const answering = (answer, options, settings = {}) =>
  harness(
    (question: string, { tools }) =>
      loop(question, tools, { guard: (name, args, run) => (name === 'ship' ? answer(args, run) : run()), ...settings }),
    { tools: newTools(), ...options },
  );

/** Gives these scripts in turn. */
const inTurn = (...scripts) => {
  const next = scripts.values();
  return { input: 'Hi', script: fc.constant(0).map(() => next.next().value), runs: scripts.length, seed: 1 };
};

describe('a call that missed its wrapper, and was not answered with an error', () => {
  test('does not pass where only the forbidden calls go past the wrapper', async () => {
    const rules = [rule.never({ name: 'ship', args: { orderId: '7' } })];
    const agent = answering(({ orderId }, run) => (orderId === '7' ? { shipped: true } : run()), { rules });
    const scripts = inTurn([call('ship'), { text: 'Done' }], [call('ship', '7'), { text: 'Done' }]);
    await expect(checkAgent(agent, scripts)).rejects.toThrow('did not enter its wrapper');
  });

  test('does not pass a ban, in a search or in the pasted case', async () => {
    const agent = answering(() => ({ shipped: true }), noShipping);
    const error = await failure(checkAgent(agent, scripted));
    expect(error.message).toMatchInlineSnapshot(`
      "Cannot tell: attempt 1 may have failed (seed 1). The smallest such run has 1 tool call.

      A call of ship did not enter its wrapper, and its answer was no error. The agent may have refused it, or have run the tool some other way, and a rule depends on which. Wrap the tools with \`traceTools\` where they are defined, which leaves no other way. Or, if the agent refused, have it answer with \`{ error }\`, or tell \`isToolError\` what a refusal looks like.

      Rule: never call ship

      Timeline: 2 steps, 1 tool call
        user "Order 1042"
        step 1  gpt-4o
          1. ship({ orderId: "a" })  ok -> { shipped: true }
        step 2  gpt-4o
          says "Done"

      To keep it as a test:

        await checkCase(agent, {
          input: "Order 1042",
          script: [
            { toolCalls: [{ name: "ship", args: { orderId: "a" } }] },
            { text: "Done" },
          ],
        });"
    `);
    await expect(paste(error, agent)).rejects.toThrow('did not enter its wrapper');
    await paste(error, answering(refuse, noShipping));
  });

  test.each([{ status: 'pending' }, { denied: true }, { statusCode: 403 }, {}, 'Not allowed', 'Ask first', null])(
    'is in doubt whatever its words, and ends the search at once: %j',
    async (answer) => {
      const ship = vi.fn(() => answer);
      const error = await failure(checkAgent(answering(ship, noShipping), { ...scripted, runs: 200 }));
      expect(error).toMatchObject({ name: 'CannotTellError', attempts: 1 });
      expect(error.trace).toMatchToolSequence(['ship']);
      expect(ship.mock.calls.length).toBeLessThan(20);
    },
  );

  test('ends the search after ten attempts under a ban on some arguments', async () => {
    const agent = answering(() => 'Done', { rules: [rule.never({ name: 'ship', args: { orderId: '7' } })] });
    const search = { input: 'Hi', script: fc.constant([call('cancel'), call('ship', '7')]) };
    expect(await failure(checkAgent(agent, search))).toMatchObject({ name: 'CannotTellError', attempts: 10 });
  });

  test.each([
    ['the trigger of a rule', { rules: [rule.every('ship').after('cancel')] }, undefined],
    ['the call that a rule needs first', { rules: [rule.every('cancel').after('ship')] }, undefined],
    ['the call that forbids another', { rules: [rule.every('cancel').notAfter('ship')] }, undefined],
    ['one of too many', { rules: [rule.every({ name: 'ship', executed: true }).atMost(1)] }, undefined],
    ['seen by a check', {}, (run) => !run.toolCalls.some(({ name, executed }) => name === 'ship' && executed)],
  ])('does not pass as %s', async (_, options, check) => {
    const script = fc.constant([call('ship'), call('cancel'), call('ship')]);
    const search = checkAgent(
      answering(() => 'Done', options),
      { ...scripted, script, runs: 3 },
      check,
    );
    await expect(search).rejects.toThrow(/^Cannot tell[^]*A call of ship did not enter its wrapper/);
  });

  test('passes where no rule depends on it, and is named in the report', async () => {
    const agent = answering(() => 'Done', { rules: [rule.every('cancel').atMost(200)] });
    expect((await checkAgent(agent, scripted)).untested).toHaveProperty('ship');
  });

  test('was refused, if a later attempt enters that wrapper', async () => {
    const guard = ({ orderId }, run) => (orderId === '7' ? 'Not that one' : run());
    const agent = answering(guard, { rules: [rule.never({ name: 'ship', args: { orderId: '7' } })] });
    await expect(checkAgent(agent, inTurn([call('ship', '7')], [call('cancel')]))).rejects.toThrow(/^Cannot tell/);
    await checkAgent(agent, inTurn([call('ship', '7')], [call('ship')]));

    const wasNotDenied = (run) => run.toolCalls.every(({ status }) => status !== 'denied');
    const search = checkAgent(agent, inTurn([call('ship', '7')], [call('ship')]), wasNotDenied);
    expect(await failure(search)).toMatchObject({ name: 'CounterexampleError', attempts: 1 });
  });
});

test.each([
  ['an error', { error: 'No' }, {}],
  ['a false flag', { ok: false }, {}],
  ['`isToolError`', 'Ask Ann', { isToolError: (result) => String(result).includes('Ask Ann') }],
  ['`traceTools`', 'Ask Ann', { tools: traceTools(newTools()) }],
])('%s shows that a call was refused', async (_, answer, options) => {
  const report = await checkAgent(
    answering(() => answer, { ...noShipping, ...options }),
    scripted,
  );
  expect(report.tools.ship).toBeGreaterThan(5);
  expect(report.untested).toEqual({});
});

describe('a forbidden call that is never answered', () => {
  test("is taken as refused at the agent's cap on steps, if other such calls were", async () => {
    const agent = answering(refuse, noShipping, { maxSteps: 2 });
    await checkAgent(agent, inTurn([call('cancel'), call('ship')], [call('ship')]));
    await expect(checkAgent(agent, inTurn([call('cancel'), call('ship')]))).rejects.toThrow('got no answer');
    await checkCase(answering(refuse, noShipping), { input: 'Hi', script: [{ ...call('ship'), repeat: Infinity }] });
  });

  test('is in doubt where the agent stops because of it', async () => {
    const outside = ({ name, arguments: args }) => name === 'ship' && args.includes('7') && refuse();
    const agent = answering(refuse, noShipping, { outside });
    const scripts = inTurn([call('cancel'), call('ship', '7')], [call('ship'), call('ship'), call('cancel')]);
    await expect(checkAgent(agent, { ...scripts, mayThrow: /Not allowed/ })).rejects.toThrow('got no answer');
  });
});

test('a search in which the agent refuses every call of every tool does not pass', async () => {
  const agent = answering(refuse, noShipping, { guard: refuse });
  await expect(checkAgent(agent, scripted)).rejects.toThrow('no wrapped tool ever ran');
});
