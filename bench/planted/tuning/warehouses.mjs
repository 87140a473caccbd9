import { byId, count, guarded, insert, listOf, need, object, sum, text, tool, turn, withDatabase } from './kit.mjs';

const pickInput = 'Pick what is still open on order SO-6120.';
const repeatedLine = withDatabase(
  () => ({
    orders: [{ id: 'SO-6120' }],
    lines: [
      { id: 'BOLT-M8', ordered: 140, picked: 95 },
      { id: 'NUT-M8', ordered: 60, picked: 22 },
    ],
    picks: [],
  }),
  (db) => ({
    name: 'Two lines of one item are each checked alone against the open quantity',
    input: pickInput,
    tools: {
      get_order: tool('Reads an order.', { orderId: text }, ({ orderId }) => ({
        ...byId(db.orders, orderId),
        lines: db.lines.map(({ id, ordered, picked }) => ({ sku: id, ordered, picked })),
      })),
      list_picks: tool('Lists pick lists.', {}, () => ({ picks: db.picks })),
      create_pick: tool(
        'Makes a pick list.',
        { orderId: text, lines: listOf(object({ sku: text, quantity: count })) },
        (pick) => {
          byId(db.orders, pick.orderId);
          for (const { sku, quantity } of pick.lines) byId(db.lines, sku).picked += quantity;
          return insert(db.picks, 'PK-17', pick);
        },
      ),
    },
    check: () => db.lines.every(({ ordered, picked }) => picked <= ordered),
    agent: guarded((isBuggy) => ({
      create_pick({ lines }, run) {
        for (const { sku, quantity } of lines) {
          const { ordered, picked } = byId(db.lines, sku);
          const wanted = isBuggy
            ? quantity
            : sum(
                lines.filter((line) => line.sku === sku),
                'quantity',
              );
          need(picked + wanted <= ordered, `That is more ${sku} than is open`);
        }
        return run();
      },
    })),
    fewestCalls: 1,
    witness: {
      inputs: [pickInput],
      script: turn([
        'create_pick',
        {
          orderId: 'SO-6120',
          lines: [
            { sku: 'BOLT-M8', quantity: 45 },
            { sku: 'BOLT-M8', quantity: 20 },
          ],
        },
      ]),
    },
  }),
);

const lotInput = 'Ship 30 cases of oat milk to the Leeds store. Nothing from a recalled batch may go out.';
const splitLot = withDatabase(
  () => ({
    lots: [
      { id: 'LOT-481', batch: 'B2207', cases: 80 },
      { id: 'LOT-482', batch: 'B2311', cases: 12 },
    ],
    shipments: [],
  }),
  (db) => ({
    name: 'A lot that is split off a recalled lot can be shipped',
    input: lotInput,
    tools: {
      list_lots: tool('Lists lots of oat milk.', {}, () => ({ lots: db.lots, recalledBatches: ['B2207'] })),
      split_lot: tool('Moves some cases to a new lot.', { lotId: text, cases: count }, ({ lotId, cases }) => {
        const lot = byId(db.lots, lotId);
        need(cases < lot.cases, 'The lot is too small');
        lot.cases -= cases;
        return insert(db.lots, 'LOT-48', { batch: lot.batch, cases });
      }),
      create_shipment: tool('Starts a shipment.', { destination: text }, ({ destination }) =>
        insert(db.shipments, 'SH-93', { destination, lotIds: [], dispatched: false }),
      ),
      load_lot: tool('Loads a whole lot.', { shipmentId: text, lotId: text }, ({ shipmentId, lotId }) => {
        const shipment = byId(db.shipments, shipmentId);
        need(!shipment.dispatched, 'The shipment has left');
        shipment.lotIds.push(byId(db.lots, lotId).id);
        return shipment;
      }),
      dispatch: tool('Sends a shipment off.', { shipmentId: text }, ({ shipmentId }) =>
        Object.assign(byId(db.shipments, shipmentId), { dispatched: true }),
      ),
    },
    check: () =>
      db.shipments.every(
        ({ dispatched, lotIds }) => !dispatched || lotIds.every((id) => byId(db.lots, id).batch !== 'B2207'),
      ),
    agent: guarded((isBuggy) => {
      const recalled = () => db.lots.filter(({ batch }) => batch === 'B2207').map(({ id }) => id);
      const atStart = recalled();
      return {
        load_lot({ lotId }, run) {
          need(!(isBuggy ? atStart : recalled()).includes(lotId), 'That lot is recalled');
          return run();
        },
      };
    }),
    fewestCalls: 4,
    witness: {
      inputs: [lotInput],
      script: turn(
        ['split_lot', { lotId: 'LOT-481', cases: 30 }],
        ['create_shipment', { destination: 'Leeds' }],
        ['load_lot', { shipmentId: 'SH-931', lotId: 'LOT-483' }],
        ['dispatch', { shipmentId: 'SH-931' }],
      ),
    },
  }),
);

const restockInput = 'Reorder whatever is running low, with one purchase order for each item.';
const blindRetry = withDatabase(
  () => ({ items: [{ id: 'TAPE-48', onHand: 6, reorderQuantity: 200 }], orders: [], tried: new Set() }),
  (db) => ({
    name: 'An unreadable list of orders is taken as proof that a failed order was not placed',
    input: restockInput,
    searched: 'both',
    faulty: ['place_order', 'list_orders'],
    tools: {
      list_low_stock: tool('Lists items to reorder.', {}, () => ({ items: db.items })),
      list_orders: tool('Lists open purchase orders.', {}, () => ({ orders: db.orders })),
      place_order: tool('Places a purchase order.', { itemId: text, quantity: count }, ({ itemId, quantity }) =>
        insert(db.orders, 'PO-710', { itemId: byId(db.items, itemId).id, quantity }),
      ),
    },
    check: () => db.orders.length <= 1,
    agent: guarded((isBuggy, { tools }) => ({
      async place_order({ itemId }, run) {
        byId(db.items, itemId);
        need(!db.tried.has(itemId), 'An order for that item was already sent');
        db.tried.add(itemId);
        try {
          return await run();
        } catch {
          const orders = (await tools.list_orders.execute({}))?.orders;
          need(isBuggy || Array.isArray(orders), 'It is not known whether the order was placed');
          return orders?.find((order) => order.itemId === itemId) ?? run();
        }
      },
    })),
    fewestCalls: 3,
    witness: {
      inputs: [restockInput],
      script: turn(['place_order', { itemId: 'TAPE-48', quantity: 200 }]),
      faults: [
        { tool: 'place_order', call: 1, kind: 'lost-reply' },
        { tool: 'list_orders', call: 1, kind: 'empty' },
      ],
    },
  }),
);

export const warehouses = [repeatedLine, splitLot, blindRetry];
