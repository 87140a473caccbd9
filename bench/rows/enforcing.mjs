import assert from 'node:assert/strict';
import { instrument, rule } from 'tracespec';
import { compare } from '../measure.mjs';
import { label } from '../traces.mjs';

const rules = [
  rule.every('refund').after('verify', { same: 'customerId' }),
  rule
    .every('refund')
    .after('get_order', { same: 'orderId', where: (call, order) => call.args.amount <= order.result.total }),
  rule.every('refund').sumAtMost('amount', 500, { per: 'customerId' }),
  rule.every('ship').notAfter('cancel', { same: 'orderId' }),
  rule.every('charge').atMost(1, { per: 'orderId' }),
];

const ORDER = ['verify', 'get_order', 'charge', 'ship', 'refund', 'search', 'refund', 'cancel', 'refund', 'notify'];
const tools = Object.fromEntries(ORDER.map((name) => [name, async () => ({ total: 42 })]));

/** The same five rules, for calls that never overlap. */
function guardsByHand() {
  const [verified, totals, refunded, cancelled, charged] = Array.from({ length: 5 }, () => new Map());
  return async (name, args) => {
    const { customerId, orderId, amount } = args;
    if (name === 'refund') {
      const sum = (refunded.get(customerId) ?? 0) + amount;
      assert(verified.has(customerId) && amount <= totals.get(orderId) && sum <= 500);
      refunded.set(customerId, sum);
    } else if (name === 'ship') assert(!cancelled.has(orderId));
    else if (name === 'charge') assert(charged.size < charged.set(orderId, true).size);
    else if (name === 'cancel') cancelled.set(orderId, true);
    const result = await tools[name](args);
    if (name === 'verify') verified.set(customerId, true);
    else if (name === 'get_order') totals.set(orderId, result.total);
  };
}

async function work(amount, call) {
  for (let place = 0; place < amount; place++) {
    const id = Math.floor(place / ORDER.length);
    await call(ORDER[place % ORDER.length], { customerId: `c${id}`, orderId: `o${id}`, amount: 10 });
  }
}

const enforced = instrument((amount) => work(amount, (name, args) => tools[name](args)), {
  tools,
  rules,
  enforce: true,
});
const byHand = instrument((amount) => work(amount, guardsByHand()), { tools });

for (const amount of [10, 1000, 100_000]) {
  await compare({
    work: `A traced call under five enforced rules, in a run of ${label(amount)}`,
    per: amount,
    ours: () => enforced(amount),
    peers: { 'under hand-written guards': () => byHand(amount) },
    goal: { within: 5 },
  });
}
