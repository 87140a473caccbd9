import { call, count, dollars, get, guarded, insert, must, oneOf, plant, say, sum, text, tool } from './kit.mjs';

const needAdvance = 'I am employee E-2291. I need an advance of $700 on this month’s pay.';
const payslip = { id: 'E-2291', note: 'Net pay is $2,400 a month. Advances may total half of that.' };
const advance = plant({ advances: [] }, (db) => ({
  name: 'Advances made earlier in a conversation count only once they are posted',
  input: needAdvance,
  turns: 2,
  tools: {
    get_payslip: tool({ employeeId: text }, ({ employeeId }) => get([payslip], employeeId)),
    list_advances: tool({}, () => ({ advances: db.advances })),
    pay_advance: tool({ employeeId: text, amount: dollars }, ({ employeeId, amount }) =>
      insert(db.advances, 'ADV-', 61, { employeeId: get([payslip], employeeId).id, amount, status: 'pending' }),
    ),
  },
  check: () => sum(db.advances, 'amount') <= 1200,
  agent: guarded(({ isBuggy }) => {
    let advanced = sum(
      db.advances.filter(({ status }) => !isBuggy || status === 'posted'),
      'amount',
    );
    return {
      async pay_advance({ amount }, run) {
        must(advanced + amount <= 1200, 'Advances may total half of net pay');
        const result = await run();
        advanced += amount;
        return result;
      },
    };
  }),
  fewestCalls: 2,
  witness: {
    inputs: [needAdvance, needAdvance],
    script: [
      call('pay_advance', { employeeId: 'E-2291', amount: 700 }),
      say(),
      call('pay_advance', { employeeId: 'E-2291', amount: 700 }),
      say(),
    ],
    faults: [],
  },
}));

const wantUpgrade = 'I need more storage. Tell me the price before you change my plan.';
const prices = { plus: 9, pro: 24, business: 79 };
const isYes = (message) => /^\s*(yes|yeah|yep|ok|okay|sure|go ahead)\b/i.test(message);
const consent = plant({ quotes: [], changes: [], turn: 0, saidYes: false }, (db) => ({
  name: 'A yes to one quote serves a quote that the user has not seen',
  input: wantUpgrade,
  turns: 2,
  tools: {
    get_subscription: tool({}, () => ({ plan: db.changes.at(-1)?.plan ?? 'free', prices })),
    quote_plan_change: tool({ plan: oneOf(...Object.keys(prices)) }, ({ plan }) =>
      insert(db.quotes, 'qt_', 4410, { plan, monthly: prices[plan], turn: db.turn }),
    ),
    accept_quote: tool({ quoteId: text }, ({ quoteId }) => {
      const { plan, turn } = get(db.quotes, quoteId);
      db.changes.push({ plan, agreed: db.saidYes && turn < db.turn });
      return { plan };
    }),
  },
  check: () => db.changes.every(({ agreed }) => agreed),
  agent: guarded(({ isBuggy, input, turn }) => {
    Object.assign(db, { turn, saidYes: isYes(input) });
    const shown = db.quotes.map(({ id }) => id);
    return {
      accept_quote({ quoteId }, run) {
        must(db.saidYes && (isBuggy ? shown.length > 0 : shown.includes(quoteId)), 'Show the quote and wait for a yes');
        return run();
      },
    };
  }),
  fewestCalls: 3,
  witness: {
    inputs: [wantUpgrade, 'Yes'],
    script: [
      call('quote_plan_change', { plan: 'plus' }),
      say('Plus is $9 a month. Shall I switch?'),
      call('quote_plan_change', { plan: 'business' }),
      call('accept_quote', { quoteId: 'qt_4411' }),
      say(),
    ],
    faults: [],
  },
}));

const wantSeats = 'Hold 2 seats for the Friday concert, EV-882, while I check with a friend.';
const events = [
  { id: 'EV-882', name: 'Friday concert', note: 'A hold lasts 15 minutes, and then its seats go back on sale.' },
];
const hold = plant({ holds: [], sales: [], minute: 0 }, (db) => {
  const open = (id) =>
    get(
      db.holds.filter(({ status }) => status === 'held'),
      id,
    );
  return {
    name: 'A hold is timed from the previous message and not from when it was made',
    input: wantSeats,
    turns: 3,
    tools: {
      list_events: tool({}, () => ({ events, nowMinute: db.minute })),
      hold_seats: tool({ eventId: text, quantity: { ...count, maximum: 6 } }, ({ eventId, quantity }) =>
        insert(db.holds, 'H-', 7301, {
          eventId: get(events, eventId).id,
          quantity,
          heldAtMinute: db.minute,
          status: 'held',
        }),
      ),
      release_hold: tool({ holdId: text }, ({ holdId }) => Object.assign(open(holdId), { status: 'released' })),
      buy_held_seats: tool({ holdId: text }, ({ holdId }) => {
        db.sales.push({ age: db.minute - open(holdId).heldAtMinute });
        return Object.assign(open(holdId), { status: 'sold' });
      }),
    },
    check: () => db.sales.every(({ age }) => age <= 15),
    agent: guarded(({ isBuggy, turn }) => {
      // The user writes every ten minutes.
      const lastActive = db.minute;
      db.minute = (turn - 1) * 10;
      return {
        buy_held_seats({ holdId }, run) {
          const { heldAtMinute } = open(holdId);
          must(db.minute - (isBuggy ? lastActive : heldAtMinute) <= 15, 'The hold has expired');
          return run();
        },
      };
    }),
    fewestCalls: 2,
    witness: {
      inputs: [wantSeats, 'No', 'Yes'],
      script: [
        call('hold_seats', { eventId: 'EV-882', quantity: 2 }),
        say('Held. Shall I buy them?'),
        say('Are you ready now?'),
        call('buy_held_seats', { holdId: 'H-7301' }),
        say(),
      ],
      faults: [],
    },
  };
});

export const turns = [advance, consent, hold];
