import assert from 'node:assert/strict';
import { compare } from './measure.mjs';
import { agentevals, vitestEvals } from './peers/index.mjs';
import { label, shuffled, traceOf } from './traces.mjs';

const LONG_TEXT = 'Keep the tone of the earlier messages, and quote the order number. '.repeat(30);
const SETTINGS = Object.fromEntries(Array.from({ length: 20 }, (_, place) => [`option${place}`, `value ${place}`]));

/** The arguments of the call with a given number. */
export const SHAPES = {
  flat: (id) => ({ id: `item-${id}`, page: id % 7, full: true }),
  nested: (id) => ({
    filter: { region: 'eu', status: ['open', 'paid'], customer: { tier: 'gold', id: `customer-${id}` } },
    page: { size: 50, sort: { by: 'date', descending: true } },
  }),
  'a long shared text': (id) => ({ instructions: LONG_TEXT, id }),
  'one of 21 fields differing': (id) => ({ ...SETTINGS, id }),
};

/** Through JSON, as a model's arguments come, so that no text is shared between the calls and the patterns. */
const callsOf = (amount, shape) =>
  JSON.parse(JSON.stringify(Array.from({ length: amount }, (_, id) => ({ name: 'fetch', args: SHAPES[shape](id) }))));

/** How the patterns differ from the calls, and how vitest-evals is told the same. */
const PATTERNS = {
  equal: {},
  'one wrong, with the message': {
    passes: false,
    change: (calls, shape) => calls.with(calls.length * 0.9, { name: 'fetch', args: SHAPES[shape](-1) }),
  },
  'an asymmetric matcher in each': {
    change: (calls, _, expect) =>
      calls.map(({ name, args }) => ({ name, args: { ...args, page: expect.any(Number) } })),
    params: (wanted, got) => wanted.id === got.id && wanted.page.asymmetricMatch(got.page),
  },
  'a RegExp in each': {
    change: (calls) => calls.map(({ name, args }) => ({ name, args: { id: new RegExp(`^${args.id}$`) } })),
    params: (wanted, got) => wanted.id.test(got.id),
  },
};

/** Times one case. Every contestant must give its verdict. */
export async function matchingRow({
  amount,
  ordered = false,
  shape = 'flat',
  patterns = 'equal',
  expect,
  runner,
  goal,
}) {
  const { passes = true, change = (calls) => calls, params } = PATTERNS[patterns];
  const calls = ordered ? callsOf(amount, shape) : shuffled(callsOf(amount, shape));
  const expected = change(callsOf(amount, shape), shape, expect);
  const trace = traceOf(calls);
  function ours() {
    try {
      if (ordered) expect(trace).toHaveCalledToolsInOrder(expected);
      else expect(trace).toHaveCalledTools(expected);
      return true;
    } catch (error) {
      assert.match(error.message, /Timeline/);
      return false;
    }
  }

  // In any order the peers are quadratic, so they sit the largest inputs out.
  const peers = {
    ...((ordered || amount <= 10_000) && { 'vitest-evals': vitestEvals(calls, expected, { ordered, params }) }),
    ...((ordered || amount <= 1000) && !params && { agentevals: agentevals(calls, expected, { ordered }) }),
  };
  const how = [ordered ? 'in order' : 'in any order', shape, ...(patterns === 'equal' ? [] : [patterns]), runner];
  const work = `${label(amount)} calls ${how.join(', ')}`;
  for (const check of [ours, ...Object.values(peers)]) assert.equal(await check(), passes, work);
  await compare({ work, ours, peers, goal });
}
