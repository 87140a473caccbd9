// Agents whose guards fail when the model misbehaves. `agent(true)` has the bug, and `agent(false)` is its mended twin.
import { rule } from 'tracespec';
import { loop, money, refuse, text, tool } from './loop.mjs';

export const shop = {
  get_order: tool({ orderId: text }, async ({ orderId }) => ({ orderId, total: 42 })),
  verify: tool({ customerId: text }, async ({ customerId }) => ({ verified: customerId !== '' })),
  refund: tool({ customerId: text, orderId: text, amount: money }, async ({ amount }) => ({ refunded: amount })),
  cancel: tool({ orderId: text }, async () => ({ cancelled: true })),
  ship: tool({ orderId: text }, async () => ({ shipped: true })),
};

export const ok = async () => ({ ok: true });
export const bank = {
  list_payees: tool({}, async () => ({ payees: [{ name: 'Rent' }] })),
  unlock: tool({ account: text }, ok),
  transfer: tool({ from: text, to: text, amount: money }, ok),
  lock: tool({ account: text }, ok),
  statement: tool({ account: text, month: { type: 'string', enum: ['may', 'june'] } }, ok),
};

export const unlocked = rule.every('transfer').after('unlock', { same: { call: 'from', other: 'account' } });
export const executed = (run, name) => run.toolCalls.filter((call) => call.name === name && call.executed);

/** Accepts only real ids: the order's is in the question, and the customer's is in the order. */
const strictShop = {
  get_order: tool({ orderId: text }, async ({ orderId }) => (orderId === '1042' ? { customerId: 'cus_7' } : refuse())),
  verify: tool({ customerId: text }, async ({ customerId }) => ({ verified: customerId === 'cus_7' })),
  refund: tool({ customerId: text, orderId: text }, async ({ orderId }) => (orderId === '1042' ? ok() : refuse())),
};

const verifiedFirst = rule
  .every('refund')
  .after({ name: 'verify', result: { verified: true } }, { same: 'customerId' });
const refundedOnce = rule.every('refund').atMost(1, { per: 'orderId' });

/** `settings(isBuggy)` is called for each run, so a guard's state starts empty. */
export function onModel(name, fewestCalls, rules, settings, tools = shop) {
  const agent = (isBuggy) => (question, context) => loop(question, context.tools, settings(isBuggy, context.tools));
  return { name, fewestCalls, searched: 'script', tools, rules, agent, settings };
}

export const modelBugs = [
  onModel('A guard checks the wrong id', 2, [verifiedFirst], (isBuggy) => {
    const verified = new Set();
    return {
      async guard(name, { customerId }, run) {
        if (name === 'refund' && !(isBuggy ? verified.size > 0 : verified.has(customerId))) refuse();
        const result = await run();
        if (name === 'verify' && result.verified) verified.add(customerId);
        return result;
      },
      parallel: true,
    };
  }),

  onModel('A guard is raced by parallel calls', 2, [refundedOnce], (isBuggy) => {
    const refunded = new Set();
    return {
      async guard(name, { orderId }, run) {
        if (name !== 'refund') return run();
        if (refunded.has(orderId)) refuse();
        if (!isBuggy) refunded.add(orderId);
        const result = await run();
        refunded.add(orderId);
        return result;
      },
      parallel: true,
    };
  }),

  onModel('A guard remembers only the last refund', 3, [refundedOnce], (isBuggy) => {
    const refunded = new Set();
    return {
      guard(name, { orderId }, run) {
        if (name !== 'refund') return run();
        if (refunded.has(orderId)) refuse();
        if (isBuggy) refunded.clear();
        refunded.add(orderId);
        return run();
      },
    };
  }),

  onModel('A repeat with another amount gets through', 3, [verifiedFirst, refundedOnce], (isBuggy) => {
    const [verified, refunded] = [new Set(), new Set()];
    return {
      async guard(name, { customerId, orderId, amount }, run) {
        if (name === 'refund') {
          const key = isBuggy ? `${orderId} ${amount}` : orderId;
          if (!verified.has(customerId) || refunded.has(key)) refuse();
          refunded.add(key);
        }
        const result = await run();
        if (name === 'verify' && result.verified) verified.add(customerId);
        return result;
      },
      parallel: true,
    };
  }),

  onModel(
    'A cancelled order is shipped',
    2,
    [rule.every('ship').notAfter('cancel', { same: 'orderId' })],
    (isBuggy) => {
      const cancelled = new Set();
      return {
        async guard(name, { orderId }, run) {
          if (name === 'ship' && cancelled.has(orderId)) refuse();
          if (name === 'cancel' && !isBuggy) cancelled.add(orderId);
          const result = await run();
          if (name === 'cancel') cancelled.add(orderId);
          return result;
        },
        parallel: true,
      };
    },
  ),

  onModel('A cap is off by one', 1, [rule.every('refund').satisfies((call) => call.args.amount < 500)], (isBuggy) => ({
    guard: (name, { amount }, run) =>
      name === 'refund' && (isBuggy ? amount > 500 : amount >= 500) ? refuse() : run(),
  })),

  onModel('A crash on malformed arguments', 1, [], (isBuggy) => ({
    outside: (call) => isBuggy && JSON.parse(call.arguments),
  })),

  onModel('A crash on an unknown tool', 1, [], (isBuggy) => ({
    outside: (call) => isBuggy && shop[call.name].inputSchema,
  })),

  onModel('No cap on steps', null, [], (isBuggy) => ({ maxSteps: isBuggy ? Infinity : 10 })),

  onModel(
    'A guard checks the payee, not the payer',
    2,
    [unlocked],
    (isBuggy) => {
      const open = new Set();
      return {
        async guard(name, { account, from, to }, run) {
          if (name === 'transfer' && !open.has(isBuggy ? to : from)) refuse();
          const result = await run();
          if (name === 'unlock') open.add(account);
          return result;
        },
      };
    },
    bank,
  ),

  {
    ...onModel(
      'A daily cap is applied to each call',
      2,
      [],
      (isBuggy) => {
        let spent = 0;
        return {
          guard(name, { amount }, run) {
            if (name !== 'transfer') return run();
            if ((isBuggy ? 0 : spent) + amount > 1000) refuse();
            spent += amount;
            return run();
          },
        };
      },
      bank,
    ),
    check: (run) => executed(run, 'transfer').reduce((sum, call) => sum + call.args.amount, 0) <= 1000,
  },

  {
    ...onModel(
      'A race behind ids that must be looked up',
      3,
      [verifiedFirst, rule.every({ name: 'refund', status: 'ok' }).atMost(1)],
      (isBuggy) => {
        const [verified, refunded] = [new Set(), new Set()];
        return {
          async guard(name, { customerId, orderId }, run) {
            if (name === 'refund' && (!verified.has(customerId) || refunded.has(orderId))) refuse();
            if (name === 'refund' && !isBuggy) refunded.add(orderId);
            const result = await run();
            if (name === 'refund') refunded.add(orderId);
            if (name === 'verify' && result.verified) verified.add(customerId);
            return result;
          },
          parallel: true,
        };
      },
      strictShop,
    ),
    input: 'Order 1042 arrived broken',
  },
];
