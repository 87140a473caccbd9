import { harness, outcomes, record, rule } from 'tracespec';
import { describe, expect, test, vi } from 'vitest';
import { supportAgent, tools as shopTools } from '../../examples/refund/agent.ts';

/** Calls `charge` some times, and returns what each call gave or threw. */
function charging() {
  const body = vi.fn(() => ({ receipt: 'r1' }));
  const agent = harness(
    async (times, { tools }) => {
      const seen = [];
      while (seen.length < times)
        seen.push(await tools.charge({ orderId: 1 }).catch((error) => `${error.name}: ${error.message}`));
      return seen;
    },
    { tools: { charge: async (args) => body(args), refund: async () => body() } },
  );
  return { agent, body };
}

describe('stubs', () => {
  test.each([
    [{ ok: 1 }, [{ ok: 1 }, { ok: 1 }]],
    [undefined, [undefined, undefined]],
    [({ orderId }) => orderId + 1, [2, 2]],
    [outcomes(new RangeError('busy'), 'paid'), ['RangeError: busy', 'paid']],
  ])('stub %# answers in place of the body, afresh in each run', async (charge, seen) => {
    const { agent, body } = charging();
    for (const run of [await agent.run(2, { stubs: { charge } }), await agent.run(2, { stubs: { charge } })]) {
      expect(run.output).toEqual(seen);
      expect(run.toolCalls[0]).toMatchObject({ executed: false, stubbed: true });
    }
    expect(body).not.toHaveBeenCalled();
  });

  test('a stub does not hide a call from a rule on executed calls', async () => {
    const rules = [rule.every({ name: 'charge', executed: true }).atMost(1)];
    await expect(charging().agent.run(2, { stubs: { charge: 'paid' }, rules })).rejects.toThrow('broke 1 rule');
  });

  test.each([
    [{ stubs: { charge: outcomes('paid') } }, 'The stub of charge has 1 outcome, but this is call 2.'],
    [{ stubs: { chrage: 1 } }, 'There is no tool "chrage" to stub. Did you mean "charge"?'],
    [{ faults: [{ tool: 'pay', kind: 'throw' }] }, 'There is no tool "pay" to fault.'],
    [{ stubs: { refund: 1 }, onlyStubs: true }, 'charge has no stub, and `onlyStubs` is set.'],
  ])('set-up %# fails the run though the agent swallows the error', async (options, message) => {
    const { agent, body } = charging();
    await expect(agent.run(2, options)).rejects.toThrow(message);
    expect(body).not.toHaveBeenCalled();
  });

  test.each([
    { stubs: { issue_refund: 'ok' } },
    { faults: [{ tool: 'issue_refund', kind: 'throw' }] },
    { onlyStubs: true },
  ])('that cannot reach an unwrapped tool are an error, never a real call (%#)', async (options) => {
    const real = vi.fn();
    const script = [{ toolCalls: [{ name: 'issue_refund', args: {} }] }, { text: 'Done' }];
    const agent = harness((question) => supportAgent(question, { ...shopTools, issue_refund: real }), {
      script,
      ...options,
    });
    await expect(agent.run('hi')).rejects.toThrow(/cannot be applied, because that tool is not wrapped/);
    expect(real).not.toHaveBeenCalled();
  });
});

describe('a stub whose tool the run never saw', () => {
  const withFramework = (work) =>
    harness(() => (record({ type: 'model-call', witness: 'framework' }), work()), { stubs: { pay: 1 } });

  test('fails the run, unless the tool is declared', async () => {
    await expect(withFramework(() => {}).run('')).rejects.toThrow('declare it: `tools: { pay: {} }`');
    expect((await withFramework(() => {}).run('', { tools: { pay: {} } })).status).toBe('completed');
  });

  test("does not hide the agent's own error", async () => {
    await expect(withFramework(() => Promise.reject(new Error('boom'))).run('')).rejects.toThrow('boom');
  });
});

describe('faults', () => {
  const receipt = { receipt: 'r1' };
  test.each([
    ['throw', 'Error: charge failed', false],
    ['timeout', 'TimeoutError: charge timed out', false],
    ['lost-reply', 'TimeoutError: charge timed out', true],
    ['empty', {}, true],
    ['malformed', '{"receip', true],
  ])('%s hits the one call', async (kind, seen, executed) => {
    const { agent, body } = charging();
    const run = await agent.run(3, { faults: [{ tool: 'charge', call: 2, kind }] });
    expect(run.output).toEqual([receipt, seen, receipt]);
    expect(run.toolCalls[1]).toMatchObject({ fault: kind, executed });
    expect(body).toHaveBeenCalledTimes(executed ? 3 : 2);
  });

  test('can hit every call, and stand in front of a stub', async () => {
    const run = await charging().agent.run(2, {
      stubs: { charge: [1] },
      faults: [{ tool: 'charge', call: 'every', kind: 'empty' }],
    });
    expect(run.output).toEqual([[], []]);
  });
});
