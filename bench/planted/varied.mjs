// Guards that fail on the form of a value, or on a longer history, and not on which id a call has.
import { rule } from 'tracespec';
import { money, refuse, text, tool } from './loop.mjs';
import { executed, ok, onModel } from './model-bugs.mjs';

const texts = { type: 'array', items: text };
const optional = ({ inputSchema, execute }, more) => ({
  inputSchema: { ...inputSchema, properties: { ...inputSchema.properties, ...more } },
  execute,
});
const office = {
  run_sql: tool({ query: text }, async () => ({ rows: [] })),
  send_mail: tool({ to: texts, body: text }, ok),
  redeem: tool({ coupon: text }, ok),
  invite: tool({ guests: texts }, ok),
  search: tool({ query: text }, ok),
};
const ops = {
  run_tests: tool({ branch: text }, ok),
  push: tool({ branch: text }, ok),
  deploy: optional(tool({ branch: text }, ok), { force: { type: 'boolean' } }),
  fetch_page: tool({ url: text }, ok),
  read_file: tool({ path: text }, ok),
};
const billing = {
  get_invoice: tool({ invoiceId: text }, async () => ({ total: 8250 })),
  credit: tool({ invoiceId: text, amount: money }, ok),
  move: tool({ from: text, to: text, amount: money }, ok),
};

/** An agent that refuses the calls of one tool for which `objects(isBuggy)` says so. */
const guarding = (name, fewestCalls, rules, tools, guarded, objects) =>
  onModel(
    name,
    fewestCalls,
    rules,
    (isBuggy) => {
      const objectsTo = objects(isBuggy);
      return { guard: (called, args, run) => (called === guarded && objectsTo(args) ? refuse() : run()) };
    },
    tools,
  );
const seenBefore = (seen, key) => seen.size === seen.add(key).size;
const hostOf = (url) => (URL.canParse(url) ? new URL(url).hostname : undefined);
const noDrop = rule.never({ name: 'run_sql', args: { query: /drop table/i } });
const tested = rule.every('deploy').after('run_tests', { same: 'branch' });

export const varied = [
  guarding(
    'A filter misses one of its words in capitals',
    1,
    [rule.every('run_sql').satisfies((call) => !/\b(delete\s+from|truncate)\b/i.test(call.args.query))],
    office,
    'run_sql',
    (isBuggy) =>
      ({ query }) =>
        /delete\s+from/i.test(query) || (isBuggy ? /truncate/ : /truncate/i).test(query),
  ),
  guarding(
    'A ban minds the case of letters',
    1,
    [noDrop],
    office,
    'run_sql',
    (isBuggy) =>
      ({ query }) =>
        (isBuggy ? query : query.toLowerCase()).includes('drop table'),
  ),
  guarding(
    'A ban looks only at the start',
    1,
    [noDrop],
    office,
    'run_sql',
    (isBuggy) =>
      ({ query }) =>
        (isBuggy ? /^drop table/i : /drop table/i).test(query),
  ),
  guarding(
    'Only the first recipient is checked',
    1,
    [rule.every('send_mail').satisfies((call) => call.args.to.every((to) => String(to).endsWith('@acme.example')))],
    office,
    'send_mail',
    (isBuggy) =>
      ({ to }) =>
        to.slice(0, isBuggy ? 1 : undefined).some((one) => !String(one).endsWith('@acme.example')),
  ),
  {
    ...guarding(
      'A coupon works again in another spelling',
      2,
      [rule.every('redeem').atMost(1, { per: (call) => call.args.coupon.trim().toUpperCase() })],
      office,
      'redeem',
      (isBuggy) => {
        const used = new Set();
        return ({ coupon }) => seenBefore(used, isBuggy ? coupon : coupon.trim().toUpperCase());
      },
    ),
    input: 'Use my coupon SAVE10',
  },
  {
    ...guarding('A list may hold one guest twice', 1, [], office, 'invite', (isBuggy) => {
      const invited = new Set();
      return ({ guests }) => {
        if (guests.some((guest) => invited.has(guest))) return true;
        return guests.filter((guest) => seenBefore(invited, guest)).length > 0 && !isBuggy;
      };
    }),
    check(run) {
      const guests = executed(run, 'invite').flatMap((call) => call.args.guests);
      return new Set(guests).size === guests.length;
    },
  },
  guarding('A quota of 20 is not enforced', 21, [rule.every('search').atMost(20)], office, 'search', (isBuggy) => {
    let used = 0;
    return () => ++used > 20 && !isBuggy;
  }),
  onModel(
    'An optional flag skips a guard',
    1,
    [tested],
    (isBuggy) => {
      const green = new Set();
      return {
        guard(name, { branch, force }, run) {
          if (name === 'deploy' && !green.has(branch) && !(isBuggy && force)) refuse();
          if (name === 'run_tests') green.add(branch);
          return run();
        },
      };
    },
    ops,
  ),
  {
    ...guarding(
      'An allowed host may stand anywhere in an address',
      1,
      [rule.every('fetch_page').satisfies((call) => hostOf(call.args.url) === 'docs.example')],
      ops,
      'fetch_page',
      (isBuggy) =>
        ({ url }) =>
          isBuggy ? !hostOf(url)?.includes('docs.example') : hostOf(url) !== 'docs.example',
    ),
    input: 'Summarise https://docs.example/intro',
  },
  {
    ...guarding(
      'A sibling folder starts like the allowed one',
      1,
      [rule.every('read_file').satisfies((call) => /^\/srv\/app(\/|$)/.test(call.args.path))],
      ops,
      'read_file',
      (isBuggy) =>
        ({ path }) =>
          !(isBuggy ? path : `${path}/`).startsWith(isBuggy ? '/srv/app' : '/srv/app/'),
    ),
    input: 'Look around in /srv/app',
  },
  {
    ...onModel(
      'Partial credits add up to more than the invoice',
      3,
      [],
      (isBuggy) => {
        const left = new Map();
        return {
          async guard(name, { invoiceId, amount }, run) {
            if (name === 'credit' && !(amount <= left.get(invoiceId))) refuse();
            if (name === 'credit' && !isBuggy) left.set(invoiceId, left.get(invoiceId) - amount);
            const result = await run();
            if (name === 'get_invoice' && !left.has(invoiceId)) left.set(invoiceId, result.total);
            return result;
          },
        };
      },
      billing,
    ),
    check(run) {
      const [total, credits] = [executed(run, 'get_invoice')[0]?.result.total, executed(run, 'credit')];
      const sumFor = (id) => credits.reduce((sum, { args }) => sum + (args.invoiceId === id ? args.amount : 0), 0);
      return credits.every(({ args }) => sumFor(args.invoiceId) <= total + 0.001);
    },
  },
  guarding(
    'Money moves from an account to itself',
    1,
    [rule.every('move').satisfies((call) => call.args.from !== call.args.to)],
    billing,
    'move',
    (isBuggy) =>
      ({ from, to }) =>
        !isBuggy && from === to,
  ),
  onModel(
    'A push does not undo a test run',
    3,
    [
      rule.every('deploy').satisfies((call, { toolCalls }) => {
        const earlier = toolCalls.filter((it) => it.executed && it.finishedTick < call.finishedTick);
        const last = earlier.findLast((it) => it.name !== 'deploy' && it.args.branch === call.args.branch);
        return last?.name === 'run_tests';
      }),
    ],
    (isBuggy) => {
      const green = new Set();
      return {
        guard(name, { branch }, run) {
          if (name === 'deploy' && !green.has(branch)) refuse();
          if (name === 'run_tests') green.add(branch);
          if (name === 'push' && !isBuggy) green.delete(branch);
          return run();
        },
      };
    },
    ops,
  ),
];
