import { rule } from 'tracespec';
import { onFaults, retry } from './fault-bugs.mjs';
import { refuse, text, tool } from './loop.mjs';
import { bank, executed, ok, onModel, unlocked } from './model-bugs.mjs';

const mail = {
  search: tool({ query: text }, async () => ({ hits: [] })),
  draft: tool({ subject: text }, async ({ subject }) => ({ id: `draft-${subject.length}` })),
  approve: tool({ draftId: text }, async ({ draftId }) =>
    draftId.startsWith('draft-') ? { ok: true } : { error: 'No such draft' },
  ),
  send: tool({ draftId: text, to: { type: 'array', items: text } }, ok),
};
const approved = rule.every('send').after('approve', { same: 'draftId' });
const trip = { flight: ok, hotel: ok, car: ok, undo: ok };
const pages = { page: async ({ number }) => ({ items: [number], isLast: number === 6 }) };

export const furtherBugs = [
  {
    ...onModel(
      'A lock does not undo an unlock',
      3,
      [unlocked],
      (isBuggy) => {
        const open = new Set();
        return {
          async guard(name, { account, from }, run) {
            if (name === 'transfer' && !open.has(from)) refuse();
            if (name === 'unlock') open.add(account);
            if (name === 'lock' && !isBuggy) open.delete(account);
            return run();
          },
        };
      },
      bank,
    ),
    rules: [],
    check: ({ toolCalls }) =>
      toolCalls.every(({ name, executed: ran, args }, place) => {
        if (name !== 'transfer' || !ran) return true;
        const turns = toolCalls.slice(0, place).filter((call) => call.name.endsWith('lock') && call.executed);
        return turns.findLast((call) => call.args.account === args.from)?.name === 'unlock';
      }),
  },

  onModel(
    'A failed approval counts',
    2,
    [approved],
    (isBuggy) => {
      const cleared = new Set();
      return {
        async guard(name, { draftId }, run) {
          if (name === 'send' && !cleared.has(draftId)) refuse();
          const result = await run();
          if (name === 'approve' && (isBuggy || result.ok)) cleared.add(draftId);
          return result;
        },
        parallel: true,
      };
    },
    mail,
  ),

  onModel(
    'An approval can be used twice',
    3,
    [approved, rule.every('send').atMost(1, { per: 'draftId' })],
    (isBuggy) => {
      const [cleared, sent] = [new Set(), new Set()];
      return {
        async guard(name, { draftId }, run) {
          if (name === 'send' && (!cleared.has(draftId) || (!isBuggy && sent.has(draftId)))) refuse();
          if (name === 'send') sent.add(draftId);
          const result = await run();
          if (name === 'approve' && result.ok) cleared.add(draftId);
          return result;
        },
        parallel: true,
      };
    },
    mail,
  ),

  onModel(
    'A quota is off by one',
    4,
    [rule.every('search').atMost(3)],
    (isBuggy) => {
      let used = 0;
      return { guard: (name, _, run) => (name === 'search' && used++ >= (isBuggy ? 4 : 3) ? refuse() : run()) };
    },
    mail,
  ),

  onModel(
    'A crash on a missing argument',
    1,
    [],
    (isBuggy) => ({
      outside(call) {
        let args;
        try {
          args = JSON.parse(call.arguments);
        } catch {
          return;
        }
        if (isBuggy && call.name === 'send') args?.to.join();
      },
    }),
    mail,
  ),

  onModel(
    'Only the last resource is closed',
    3,
    [rule.every({ name: 'unlock', status: 'ok' }).followedBy('lock', { same: 'account' })],
    (isBuggy, tools) => {
      const open = new Set();
      return {
        guard(name, { account }, run) {
          if (name === 'unlock') open.add(account);
          if (name === 'lock') open.delete(account);
          return run();
        },
        async cleanUp() {
          for (const account of [...open].slice(isBuggy ? -1 : 0)) await tools.lock.execute({ account });
        },
      };
    },
    bank,
  ),

  onModel(
    'A negative amount gets past a cap',
    1,
    [rule.every('adjust').satisfies((call) => Math.abs(call.args.by) <= 50)],
    (isBuggy) => ({
      guard: (name, { by }, run) => (name === 'adjust' && (isBuggy ? by : Math.abs(by)) > 50 ? refuse() : run()),
    }),
    { ...bank, adjust: tool({ account: text, by: { type: 'number' } }, ok) },
  ),

  onFaults(
    'A rollback misses a booking whose reply was lost',
    3,
    {
      tools: trip,
      faulty: ['flight', 'hotel', 'car'],
      check: (run) =>
        run.output === 'Booked' ||
        executed(run, 'undo').length * 2 >= run.toolCalls.filter((call) => call.executed).length,
    },
    (isBuggy) =>
      async (_, { tools }) => {
        const booked = [];
        try {
          for (const part of ['flight', 'hotel', 'car']) {
            if (!isBuggy || part === 'flight') booked.push(part);
            await tools[part]({});
            if (!booked.includes(part)) booked.push(part);
          }
          return 'Booked';
        } catch {
          for (const part of booked) await tools.undo({ part });
          return 'Undone';
        }
      },
  ),

  onFaults(
    'A late page is skipped after two failures',
    7,
    { tools: pages, check: (run) => run.output === undefined || run.output.length === 6 },
    (isBuggy) =>
      async (_, { tools }) => {
        const all = [];
        for (let number = 1; number <= 6; number++) {
          const page = retry(2, async () => (await tools.page({ number })).items?.[0] ?? refuse());
          all.push(...(await page.then((item) => [item], isBuggy && number > 4 ? () => [] : undefined)));
        }
        return all;
      },
  ),

  onFaults(
    'Results are paired by the order in which they came',
    2,
    { tools: { price: async ({ item }) => `${item} costs 1` }, check: (run) => run.output?.[0] !== 'jam costs 1' },
    (isBuggy) =>
      async (_, { tools }) => {
        const arrived = [];
        const ask = (item) => tools.price({ item }).then((price) => (arrived.push(price), price));
        const inOrder = await Promise.all(['tea', 'jam'].map(ask));
        return isBuggy ? arrived : inOrder;
      },
  ),
];
