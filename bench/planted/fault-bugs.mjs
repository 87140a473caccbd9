// Agents that go wrong when their tools do. `agent(true)` has the bug, and `agent(false)` is its mended twin.
import { rule } from 'tracespec';

export function onFaults(name, fewestCalls, { tools, faulty = Object.keys(tools), rules = [], check }, agent) {
  return { name, fewestCalls, searched: 'faults', tools, faulty, rules, check, agent };
}

export async function retry(tries, work) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work(attempt);
    } catch (error) {
      if (attempt >= tries) throw error;
    }
  }
}

const checkout = {
  reserve: async () => ({ reserved: true }),
  charge: async ({ orderId }) => ({ receipt: `r-${orderId}` }),
  email: async () => ({ sent: true }),
};
const files = {
  open: async ({ path }) => ({ path }),
  read: async () => ({ lines: ['one', 'two'] }),
  write: async () => ({ written: true }),
  close: async () => ({ closed: true }),
};
const chargedOnce = rule.every({ name: 'charge', executed: true }).atMost(1, { per: 'orderId' });
const closed = rule.every({ name: 'open', status: 'ok' }).followedBy('close', { same: 'path' });
const order = { orderId: '1042' };

export const faultBugs = [
  onFaults(
    'A double charge on retry',
    4,
    { tools: checkout, rules: [chargedOnce] },
    (isBuggy) =>
      async (_, { tools }) => {
        await retry(3, () => tools.reserve(order));
        await retry(isBuggy ? 3 : 1, () => tools.charge(order));
        await tools.email(order);
      },
  ),

  onFaults(
    'A swallowed error is reported as success',
    2,
    {
      tools: checkout,
      check: (run) => run.output !== 'Paid' || run.toolCalls.some((call) => call.name === 'charge' && call.executed),
    },
    (isBuggy) =>
      async (_, { tools }) => {
        await tools.reserve(order);
        try {
          await tools.charge(order);
        } catch {
          if (!isBuggy) return 'Not paid';
        }
        return 'Paid';
      },
  ),

  onFaults('An endless retry', null, { tools: checkout }, (isBuggy) => async (_, { tools }) => {
    await retry(3, () => tools.reserve(order));
    await tools.charge(order);
    await retry(isBuggy ? Infinity : 3, () => tools.email(order));
  }),

  onFaults(
    'A resource is left open after a fault',
    3,
    { tools: files, faulty: ['read', 'write'], rules: [closed] },
    (isBuggy) =>
      async (_, { tools }) => {
        const file = { path: 'notes.txt' };
        await tools.open(file);
        const close = async (error) => {
          await tools.close(file);
          throw error;
        };
        await tools.read(file).catch(close);
        await tools.write(file).catch(isBuggy ? undefined : close);
        await tools.close(file);
      },
  ),

  onFaults('A crash on an empty result', 2, { tools: files }, (isBuggy) => async (_, { tools }) => {
    await tools.open({ path: 'notes.txt' });
    const { lines } = await tools.read({ path: 'notes.txt' });
    return isBuggy ? lines.length : (lines?.length ?? 0);
  }),

  onFaults(
    'A batch starts over after a fault',
    4,
    {
      tools: checkout,
      faulty: ['charge'],
      rules: [rule.every({ name: 'charge', status: 'ok' }).atMost(1, { per: 'orderId' })],
    },
    (isBuggy) =>
      async (_, { tools }) => {
        const paid = new Set();
        await retry(2, async () => {
          for (const orderId of ['1', '2', '3']) {
            if (isBuggy || !paid.has(orderId)) await tools.charge({ orderId });
            paid.add(orderId);
          }
        }).catch(() => {});
      },
  ),
];
