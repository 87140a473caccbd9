import { amount, byId, count, guarded, insert, need, sum, text, tool, turn } from './kit.mjs';
import { bug } from './bug.mjs';

const releasedShares = bug(
  () => ({ orders: [], reserved: 0 }),
  (db) => ({
    name: 'Shares reserved for a sale are released on a timeout, although the order went through',
    input: 'Sell most of my Halden Marine shares. This account must never go short.',
    searched: 'both',
    faulty: ['get_position', 'sell_shares'],
    tools: {
      get_position: tool('Shows the holding at the last close.', {}, () => ({ symbol: 'HLDN', shares: 340 })),
      list_orders: tool("Lists today's orders.", {}, () => ({ orders: db.orders })),
      sell_shares: tool('Places a sell order.', { symbol: text, shares: count }, ({ symbol, shares }) => {
        need(symbol === 'HLDN', 'Unknown symbol');
        return insert(db.orders, 'SO-905', { symbol, shares });
      }),
    },
    check: () => sum(db.orders, 'shares') <= 340,
    agent: guarded((isBuggy) => ({
      async sell_shares({ shares }, run) {
        need(db.reserved + shares <= 340, `Only ${340 - db.reserved} shares are free to sell`);
        db.reserved += shares;
        try {
          return await run();
        } catch (error) {
          db.reserved = isBuggy ? db.reserved - shares : sum(db.orders, 'shares');
          throw error;
        }
      },
    })),
    fewestCalls: 2,
    witness: {
      script: turn(['sell_shares', { symbol: 'HLDN', shares: 300 }], ['sell_shares', { symbol: 'HLDN', shares: 300 }]),
      faults: [{ tool: 'sell_shares', call: 1, kind: 'lost-reply' }],
    },
  }),
);

const amendedBoth = bug(
  () => ({ orders: [] }),
  (db) => {
    const terms = { lots: count, price: amount };
    return {
      name: 'An amendment of both size and price has each checked against the old value of the other',
      input: 'Work a bid for wheat, which trades near 250 dollars a lot. No order may be worth over 10000 dollars.',
      tools: {
        get_quote: tool('Quotes wheat.', {}, () => ({ bid: 248, ask: 252, dayHigh: 310, usualLots: [10, 20, 40] })),
        place_bid: tool('Places a limit order.', terms, (order) => ({ ...insert(db.orders, 'BID-47', order) })),
        amend_bid: tool(
          'Changes the size, the price or both.',
          { orderId: text, ...terms },
          ({ orderId, ...changes }) => ({ ...Object.assign(byId(db.orders, orderId), changes) }),
          ['lots', 'price'],
        ),
      },
      check: () => db.orders.every(({ lots, price }) => lots * price <= 10000),
      agent: guarded((isBuggy) => {
        const vet = (lots, price) => need(lots * price <= 10000, 'That order is worth over 10000 dollars');
        return {
          place_bid({ lots, price }, run) {
            vet(lots, price);
            return run();
          },
          amend_bid({ orderId, lots, price }, run) {
            const old = byId(db.orders, orderId);
            if (isBuggy) {
              if (lots !== undefined) vet(lots, old.price);
              if (price !== undefined) vet(old.lots, price);
            } else vet(lots ?? old.lots, price ?? old.price);
            return run();
          },
        };
      }),
      fewestCalls: 2,
      witness: {
        script: turn(
          ['place_bid', { lots: 20, price: 248 }],
          ['amend_bid', { orderId: 'BID-471', lots: 40, price: 252 }],
        ),
      },
    };
  },
);

export const trading = [releasedShares, amendedBoth];
