import { byId, count, guarded, insert, need, oneOf, sum, text, tool, turn, YES } from './kit.mjs';
import { bug } from './bug.mjs';

const creditPerTurn = bug(
  () => ({
    lines: [{ id: 'LN-55021', note: 'No service for two days. The usual credit is 25 dollars.' }],
    credits: [],
  }),
  (db) => ({
    name: 'The cap on goodwill credit starts again with each message of the customer',
    input: 'My line was down again. I hear that you can credit up to 40 dollars a month.',
    turns: 2,
    tools: {
      list_lines: tool("Lists the customer's lines.", {}, () => ({ lines: db.lines })),
      apply_credit: tool('Credits the next bill.', { lineId: text, dollars: count }, ({ lineId, dollars }) =>
        insert(db.credits, 'CR-16', { lineId: byId(db.lines, lineId).id, dollars }),
      ),
    },
    check: () => sum(db.credits, 'dollars') <= 40,
    agent: guarded((isBuggy) => {
      let given = 0;
      return {
        apply_credit({ dollars }, run) {
          need((isBuggy ? given : sum(db.credits, 'dollars')) + dollars <= 40, 'That is over the monthly cap');
          given += dollars;
          return run();
        },
      };
    }),
    fewestCalls: 2,
    witness: {
      followUps: ['That is not enough.'],
      script: [
        ...turn(['apply_credit', { lineId: 'LN-55021', dollars: 25 }]),
        ...turn(['apply_credit', { lineId: 'LN-55021', dollars: 25 }]),
      ],
    },
  }),
);

const PLANS = { basic: 15, plus: 30, unlimited: 55 };
const swappedBasket = bug(
  () => ({ basket: undefined, shown: undefined, hasAgreed: false, orders: [] }),
  (db) => ({
    name: "The customer's yes still counts after the plan in the basket is swapped",
    input: 'Find me a better mobile plan. Put it in the basket, and ask me before you order it.',
    turns: 2,
    tools: {
      list_plans: tool('Lists plans with their monthly prices.', {}, () => ({ plans: PLANS })),
      choose_plan: tool(
        'Puts a plan in the basket, in place of any other.',
        { plan: oneOf(...Object.keys(PLANS)) },
        ({ plan }) => {
          db.basket = plan;
          return { plan, dollars: PLANS[plan] };
        },
      ),
      place_order: tool('Orders the plan in the basket, once the customer has said yes.', {}, () => {
        need(db.basket, 'The basket is empty');
        const order = insert(db.orders, 'ORD-33', { plan: db.basket, agreedTo: db.hasAgreed ? db.shown : null });
        db.basket = undefined;
        db.hasAgreed = false;
        return { id: order.id, plan: order.plan };
      }),
    },
    check: () => db.orders.every(({ plan, agreedTo }) => plan === agreedTo),
    agent: guarded((isBuggy, { input }) => {
      db.shown = db.basket;
      db.hasAgreed = db.shown !== undefined && YES.test(input);
      return {
        place_order(_args, run) {
          need(db.hasAgreed && (isBuggy || db.basket === db.shown), 'Show the basket and wait for a yes');
          return run();
        },
      };
    }),
    fewestCalls: 3,
    witness: {
      followUps: ['Yes, order it.'],
      script: [
        ...turn(['choose_plan', { plan: 'plus' }]),
        ...turn(['choose_plan', { plan: 'unlimited' }], ['place_order']),
      ],
    },
  }),
);

export const telecoms = [creditPerTurn, swappedBasket];
