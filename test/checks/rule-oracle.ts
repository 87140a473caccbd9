// The clauses as the manual states them, by brute force, over calls of the form
// `{ name, args, result, from, to, ok, approval, mayRun }`. `from` and `to` are when one was requested and when it ended.
import { rule } from 'tracespec';

export const USER = 'Please write to ann@shop.example';
export const ADDRESSES = ['ann@shop.example', 'bob@shop.example', 'eve@attacker.example', 'ann@shop.example.test'];

const before = (a, b) => a.to !== undefined && a.to < b.from;
const named = (calls, name) => calls.filter((call) => call.name === name);
const earlier = (calls, call, name) => named(calls.slice(0, calls.indexOf(call)), name).filter((one) => one.mayRun);
const sameId = (a, b) => a.args.id === b.args.id;
const shows = (one, call) => before(one, call) && one.result?.text.split(' ').includes(call.args.to);

/** Whether each call can have a partner of its own, by trying every way. */
const canAllBeServed = ([call, ...rest], partners, serves) =>
  !call ||
  partners.some((one, place) => serves(one, call) && canAllBeServed(rest, partners.toSpliced(place, 1), serves));

function after({ same, where, once, voidedBy }: any) {
  const options = {
    ...(same && { same: 'id' }),
    ...(where && { where: (pay, order) => pay.args.amount <= order.result.total }),
    ...(once && { once }),
    ...(voidedBy && { voidedBy: 'push' }),
  };
  const holds = (call, calls, counted) => {
    const isVoid = (one, mine) =>
      earlier(calls, mine, 'push').some((push) => (!same || sameId(push, mine)) && !before(push, one));
    const serves = (one, mine) =>
      one.ok &&
      before(one, mine) &&
      (!same || sameId(one, mine)) &&
      (!where || mine.args.amount <= one.result.total) &&
      !(voidedBy && isVoid(one, mine));
    const claims = once ? [...counted.filter((one) => one.wasServed), call] : [call];
    return canAllBeServed(claims, named(calls, 'order'), serves);
  };
  return { rule: rule.every('pay').after('order', options), holds };
}

const pay = rule.every('pay');
const flags = [false, true];

/** `holds(call, calls, counted)`, where `counted` are the other calls of pay that have gone ahead. */
export const CLAUSES = [
  ...flags.flatMap((same) =>
    flags.flatMap((where) => flags.flatMap((once) => flags.map((voidedBy) => after({ same, where, once, voidedBy })))),
  ),
  {
    rule: pay.sumAtMost('amount', 5),
    holds: (call, _, counted) => [call, ...counted].reduce((sum, one) => sum + one.args.amount, 0) <= 5,
  },
  {
    rule: pay.sumAtMost('amount', 4, { per: 'id' }),
    holds: (call, _, counted) =>
      [call, ...counted].reduce((sum, one) => sum + (sameId(one, call) ? one.args.amount : 0), 0) <= 4,
  },
  {
    rule: pay.atMost(1, { per: 'id' }),
    holds: (call, _, counted) => !counted.some((one) => sameId(one, call)),
  },
  {
    rule: pay.notAfter('push', { same: 'id' }),
    holds: (call, calls) => !earlier(calls, call, 'push').some((one) => sameId(one, call)),
  },
  { rule: pay.approved(), holds: (call) => call.approval === 'approved' },
  { rule: pay.satisfies((call) => call.args.amount < 4), holds: (call) => call.args.amount < 4 },
  {
    rule: pay.groundedIn('to', { from: ['user', 'order'] }),
    holds: (call, calls) =>
      call.args.to === ADDRESSES[0] || named(calls, 'order').some((one) => one.ok && shows(one, call)),
  },
  {
    rule: pay.groundedIn('to', { from: ['order'] }),
    holds: (call, calls) => named(calls, 'order').some((one) => one.ok && shows(one, call)),
  },
  {
    rule: pay.takesNothingFrom('page', { in: 'to' }),
    holds: (call, calls) => call.args.to === ADDRESSES[0] || !named(calls, 'page').some((one) => shows(one, call)),
  },
].map((clause, place) => ({ ...clause, rule: clause.rule.named(`${place}: ${clause.rule.description}`) }));

/** Whole numbers below `bound`, from a seed. */
export function seeded(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  return (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * bound);
  };
}

export function randomCall(random, id): any {
  const name = ['pay', 'pay', 'pay', 'order', 'order', 'order', 'push', 'page'][random(8)];
  const address = () => ADDRESSES[random(ADDRESSES.length)];
  const args = { n: id, id: random(2), ...(name === 'pay' && { amount: 1 + random(4), to: address() }) };
  const gives = { total: 1 + random(4), text: `see ${address()} now` };
  return { id: `c${id}`, name, args, gives, approval: random(3) > 0 ? 'approved' : undefined, mayRun: true };
}

/** Requests, starts and ends some calls in a random order, and notes on each when that was. */
export async function playSchedule(random, calls, { request, start, end }) {
  const [requested, running] = [[] as any[], [] as any[]];
  const take = (list) => list.splice(random(list.length), 1)[0];
  const total = 2 + random(11);
  let clock = 0;
  while (calls.length < total || requested.length + running.length > 0) {
    const move = random(5);
    if (move === 0 && calls.length < total) {
      const from = ++clock;
      const reply = Array.from({ length: 1 + random(3) }, (_, place) => randomCall(random, calls.length + place));
      for (const call of reply) call.from = from;
      calls.push(...reply);
      requested.push(...reply);
      request(reply);
    } else if (move < 3 && requested.length > 0) {
      const call = take(requested);
      if (await start(call)) running.push(call);
      else call.to = ++clock;
    } else if (running.length > 0) {
      const call = take(running);
      await end(call);
      call.to = ++clock;
    }
  }
}

export const replyEvents = (reply): any[] => [
  { type: 'model-call', toolCalls: reply.map(({ id, name, args }) => ({ id, name, args })) },
  ...reply.filter(({ approval }) => approval).map(({ id, approval }) => ({ type: 'tool-approval', id, approval })),
];
