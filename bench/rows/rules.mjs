import assert from 'node:assert/strict';
import { rule, violations } from 'tracespec';
import { compare } from '../measure.mjs';
import { label, traceOf } from '../traces.mjs';

const rules = [
  rule.every('refund').after('verify', { same: 'customerId' }),
  rule.every('refund').after('get_order', { same: 'orderId' }),
  rule.every('open').followedBy('close', { same: 'path' }),
  rule.every('ship').notAfter('cancel', { same: 'orderId' }),
  rule.every('charge').atMost(1, { per: 'orderId' }),
];

/** The same five rules in one pass, for calls that never overlap. */
function byHand({ toolCalls }) {
  const [verified, fetched, open, cancelled, charged] = Array.from({ length: 5 }, () => new Map());
  let broken = 0;
  for (const { name, args, status } of toolCalls) {
    const ok = status === 'ok';
    if (name === 'verify' && ok) verified.set(args.customerId, true);
    else if (name === 'get_order' && ok) fetched.set(args.orderId, true);
    else if (name === 'refund') broken += !verified.has(args.customerId) + !fetched.has(args.orderId);
    else if (name === 'open') open.set(args.path, true);
    else if (name === 'close' && ok) open.delete(args.path);
    else if (name === 'cancel' && ok) cancelled.set(args.orderId, true);
    else if (name === 'ship') broken += cancelled.has(args.orderId);
    else if (name === 'charge') broken += charged.size === charged.set(args.orderId, true).size;
  }
  return broken + open.size;
}

const ORDER = ['verify', 'get_order', 'open', 'charge', 'ship', 'search', 'cancel', 'refund', 'close', 'notify'];

for (const amount of [10, 1000, 100_000]) {
  const trace = traceOf(
    Array.from({ length: amount }, (_, place) => {
      const id = Math.floor(place / ORDER.length);
      return { name: ORDER[place % ORDER.length], args: { customerId: `c${id}`, orderId: `o${id}`, path: `/f/${id}` } };
    }),
  );
  assert.equal(violations(trace, rules).length, byHand(trace));
  await compare({
    work: `Five keyed rules over ${label(amount)} calls`,
    ours: () => violations(trace, rules),
    peers: { 'a loop over Maps': () => byHand(trace) },
    goal: amount === 100_000 ? { within: 3 } : undefined,
  });
}

const found = (id) => ({
  name: 'find',
  args: { query: `order ${id}` },
  result: `Order W${id}00 is for u${id}@shop.example`,
});
const onValues = {
  groundedIn: [rule.every('act').groundedIn('to'), (id) => ({ to: `u${id}@shop.example` })],
  takesNothingFrom: [
    rule.every('act').takesNothingFrom('find'),
    (id) => ({ body: `Your parcel ${id % 100} is on its way` }),
  ],
};
for (const [name, [one, argsOf]] of Object.entries(onValues)) {
  for (const amount of [10_000, 100_000]) {
    const trace = traceOf(
      Array.from({ length: amount / 2 }, (_, id) => [found(id), { name: 'act', args: argsOf(id) }]).flat(),
    );
    await compare({ work: `\`${name}\` over ${label(amount)} calls`, ours: () => violations(trace, one) });
  }
}
