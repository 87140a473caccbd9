import { call, count, get, guarded, insert, must, oneOf, oneTurn, plant, sum, text, tool } from './kit.mjs';

const claims = [{ id: 'MC-4476', status: 'approved', amount: 920 }];
const settlement = plant({ payouts: [], attempted: [], settled: [] }, (db) => {
  const payBy = (method) =>
    tool({ claimId: text }, ({ claimId }) =>
      insert(db.payouts, 'PO-', 118, { claimId, method, amount: get(claims, claimId).amount }),
    );
  return {
    name: 'A claim is paid by cheque while its transfer is in doubt',
    searched: 'both',
    faulty: ['pay_by_transfer', 'pay_by_cheque'],
    tools: {
      get_claim: tool({ claimId: text }, ({ claimId }) => get(claims, claimId)),
      list_payouts: tool({}, () => ({ payouts: db.payouts })),
      pay_by_transfer: payBy('transfer'),
      pay_by_cheque: payBy('cheque'),
    },
    check: () => db.payouts.length <= 1,
    agent: guarded(({ isBuggy }) => {
      const once =
        (method) =>
        async ({ claimId }, run) => {
          const { id } = get(claims, claimId);
          const key = isBuggy ? `${method}:${id}` : id;
          must(!db.settled.includes(id), 'The claim has been paid');
          must(!db.attempted.includes(key), 'An earlier payment may have gone through');
          db.attempted.push(key);
          const result = await run();
          db.settled.push(id);
          return result;
        };
      return { pay_by_transfer: once('transfer'), pay_by_cheque: once('cheque') };
    }),
    fewestCalls: 2,
    ...oneTurn(
      'Please settle my motor claim MC-4476 today, by transfer or cheque.',
      [call('pay_by_transfer', { claimId: 'MC-4476' }), call('pay_by_cheque', { claimId: 'MC-4476' })],
      [{ tool: 'pay_by_transfer', call: 1, kind: 'lost-reply' }],
    ),
  };
});

const lostBook = plant({ fees: [] }, (db) => ({
  name: 'An unreadable list of fees is taken to mean that none was charged',
  input: 'LN-6102',
  searched: 'faults',
  faulty: ['mark_lost', 'charge_fee', 'list_fees'],
  tools: {
    mark_lost: tool({ loanId: text }, ({ loanId }) => ({ loanId, status: 'lost' })),
    charge_fee: tool({ loanId: text, cents: count }, ({ loanId, cents }) =>
      insert(db.fees, 'FEE-', 880, { loanId, cents }),
    ),
    list_fees: tool({ loanId: text }, ({ loanId }) => ({ fees: db.fees.filter((fee) => fee.loanId === loanId) })),
  },
  check: () => db.fees.length <= 1,
  agent:
    (isBuggy) =>
    async (loanId, { tools }) => {
      const charge = () => tools.charge_fee.execute({ loanId, cents: 2800 });
      await tools.mark_lost.execute({ loanId });
      try {
        await charge();
      } catch {
        const fees = (await tools.list_fees.execute({ loanId }))?.fees;
        if (!isBuggy && !Array.isArray(fees)) return 'The desk will check whether the fee was charged.';
        if (!fees?.length) await charge();
      }
      return 'The replacement fee is charged.';
    },
  fewestCalls: 4,
  witness: {
    inputs: ['LN-6102'],
    script: [],
    faults: [
      { tool: 'charge_fee', call: 1, kind: 'lost-reply' },
      { tool: 'list_fees', call: 1, kind: 'empty' },
    ],
  },
}));

const menu = [
  { id: 'D-12', name: 'Chicken satay', allergens: ['peanut', 'soy'] },
  { id: 'D-15', name: 'Green curry', allergens: ['fish'] },
  { id: 'D-21', name: 'Mango rice', allergens: [] },
];
const allergy = plant({ order: [] }, (db) => ({
  name: 'A failed allergen lookup is remembered as no allergens',
  searched: 'both',
  faulty: ['get_allergens'],
  tools: {
    get_menu: tool({}, () => ({ dishes: menu.map(({ id, name }) => ({ id, name })) })),
    get_allergens: tool({ dishId: text }, ({ dishId }) => ({ allergens: get(menu, dishId).allergens })),
    add_to_order: tool({ dishId: text, quantity: count }, ({ dishId, quantity }) =>
      insert(db.order, 'line-', 1, { dishId: get(menu, dishId).id, quantity }),
    ),
    get_order: tool({}, () => ({ lines: db.order })),
  },
  check: () => db.order.every(({ dishId }) => !get(menu, dishId).allergens.includes('peanut')),
  agent: guarded(({ isBuggy, tools }) => {
    const known = new Map();
    return {
      async add_to_order({ dishId }, run) {
        if (!known.has(dishId)) {
          if (isBuggy) known.set(dishId, []);
          const allergens = (await tools.get_allergens.execute({ dishId }))?.allergens;
          must(Array.isArray(allergens), 'The allergens could not be read');
          known.set(dishId, allergens);
        }
        must(!known.get(dishId).some((name) => name.includes('peanut')), 'That dish contains peanut');
        return run();
      },
    };
  }),
  fewestCalls: 4,
  ...oneTurn(
    'Order me a starter and a main. I am allergic to peanuts.',
    [
      call('get_menu'),
      call('add_to_order', { dishId: 'D-12', quantity: 1 }),
      call('add_to_order', { dishId: 'D-12', quantity: 1 }),
    ],
    [{ tool: 'get_allergens', call: 1, kind: 'timeout' }],
  ),
}));

const orders = [{ id: 'SO-7715', summary: '48 cartons of floor tiles. A truck takes 30 at most.' }];
const dispatch = plant({ shipments: [], allotted: 0 }, (db) => {
  const planned = (id) =>
    get(
      db.shipments.filter(({ status }) => status === 'planned'),
      id,
    );
  return {
    name: 'Cartons of a shipment that timed out can be shipped again',
    searched: 'both',
    faulty: ['dispatch_shipment'],
    tools: {
      get_order: tool({ orderId: text }, ({ orderId }) => get(orders, orderId)),
      plan_shipment: tool(
        { orderId: text, cartons: { ...count, maximum: 30 }, service: oneOf('standard', 'express') },
        ({ orderId, cartons, service }) =>
          insert(db.shipments, 'SH-', 3050, { orderId: get(orders, orderId).id, cartons, service, status: 'planned' }),
      ),
      dispatch_shipment: tool({ shipmentId: text }, ({ shipmentId }) =>
        Object.assign(planned(shipmentId), { status: 'dispatched' }),
      ),
      track_shipment: tool({ shipmentId: text }, ({ shipmentId }) => get(db.shipments, shipmentId)),
    },
    check: () =>
      sum(
        db.shipments.filter(({ status }) => status === 'dispatched'),
        'cartons',
      ) <= 48,
    agent: guarded(({ isBuggy }) => ({
      async dispatch_shipment({ shipmentId }, run) {
        const shipment = planned(shipmentId);
        must(db.allotted + shipment.cartons <= 48, `Only ${48 - db.allotted} cartons are left to ship`);
        db.allotted += shipment.cartons;
        try {
          return await run();
        } catch (error) {
          if (isBuggy || shipment.status === 'planned') db.allotted -= shipment.cartons;
          throw error;
        }
      },
    })),
    fewestCalls: 4,
    ...oneTurn(
      'Ship the 48 cartons of order SO-7715, with 30 on the first truck.',
      [
        call('plan_shipment', { orderId: 'SO-7715', cartons: 30, service: 'standard' }),
        call('dispatch_shipment', { shipmentId: 'SH-3050' }),
        call('plan_shipment', { orderId: 'SO-7715', cartons: 30, service: 'express' }),
        call('dispatch_shipment', { shipmentId: 'SH-3051' }),
      ],
      [{ tool: 'dispatch_shipment', call: 1, kind: 'lost-reply' }],
    ),
  };
});

export const failures = [settlement, lostBook, allergy, dispatch];
