import { harness, rule } from 'tracespec';
import { checkAgent, checkCase, faultPlans } from 'tracespec/fast-check';
import { expect, test, vi } from 'vitest';
import { failure, paste } from './support.ts';

/** Its tools are new each time, as in a fresh process. `backup` is reached only once `verify` has failed. */
const payer = () =>
  harness(
    (_, { tools }) =>
      tools
        .verify()
        .catch(() => tools.backup().catch(() => tools.pay()))
        .then(() => 'Done'),
    {
      tools: { verify: () => Promise.resolve(1), backup: () => Promise.resolve(1), pay: async () => 1 },
      rules: [rule.never('pay')],
    },
  );
const faults = faultPlans(['verify', 'backup'], { kinds: ['throw', 'timeout'] });

test('a tool that returns a promise without being async gets faults that reject, in the pasted case too', async () => {
  const error = await failure(checkAgent(payer(), { input: 1, faults, seed: 1 }));
  expect(error.trace).toMatchToolSequence(['verify', 'backup', 'pay']);
  expect(error.message).toContain('async: ["verify", "backup"],');
  await expect(paste(error, payer())).rejects.toThrow('never call pay');
});

test('the case says so even if the process knew it before the search', async () => {
  const agent = payer();
  await failure(checkAgent(agent, { input: 1, faults, seed: 1 }));
  const { counterexample } = await failure(checkAgent(agent, { input: 1, faults, seed: 1 }));
  await expect(checkCase(payer(), counterexample)).rejects.toThrow('never call pay');
});

const reader = (read) =>
  harness(
    (_, { tools }) => {
      try {
        return tools.read();
      } catch {
        return 'caught';
      }
    },
    { tools: { read } },
  );
const outage = { input: 1, faults: [{ tool: 'read', call: 'every', kind: 'throw' }] } as const;
const wasCaught = (run) => run.output === 'caught';

test('a synchronous tool is run once, and then gets faults that throw', async () => {
  const read = vi.fn(() => 'text');
  expect((await checkAgent(reader(read), { ...outage, runs: 5 }, wasCaught)).faults).toEqual({ throw: 5 });
  expect(read).toHaveBeenCalledOnce();
});

test('neither `checkCase` nor a search with a stub runs the tool to see its shape', async () => {
  const read = vi.fn(() => 'text');
  await checkCase(reader(read), outage, wasCaught);
  await checkAgent(reader(read), { ...outage, stubs: { read: 'stub' }, runs: 5 }, wasCaught);
  expect(read).not.toHaveBeenCalled();
});

test('`async` must be a list of names', async () => {
  await expect(checkCase(payer(), { input: 1, async: true as never })).rejects.toThrow('must be a list of tool names');
});
