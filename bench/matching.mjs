import assert from 'node:assert/strict';
import { compare } from './measure.mjs';
import { agentevals, vitestEvals } from './peers/index.mjs';
import { label, shuffled, traceOf } from './traces.mjs';

const callsOf = (amount, nameOf) =>
  Array.from({ length: amount }, (_, id) => ({
    name: nameOf(id),
    args: { id: `item-${id}`, page: id % 7, full: true },
  }));
const manyTools = (id) => `tool_${id % 10}`;
const oneTool = () => 'fetch';
const changed = (amount, change) =>
  callsOf(amount, oneTool).map(({ name, args }, place) => ({ name, args: change(args, place) }));
const oneWrong = (amount) => changed(amount, (args, place) => ({ ...args, full: place !== amount * 0.9 }));

/** For a number of calls: the calls, the patterns, and how the peers are told the same. */
const CASES = {
  'in order': (amount) => ({ calls: callsOf(amount, manyTools), expected: callsOf(amount, manyTools), ordered: true }),
  'in order, failing, with the message': (amount) => ({
    calls: callsOf(amount, oneTool),
    expected: oneWrong(amount),
    ordered: true,
    passes: false,
  }),
  'in any order': (amount) => ({ expected: callsOf(amount, oneTool) }),
  'in any order, failing, with the message': (amount) => ({ expected: oneWrong(amount), passes: false }),
  'in any order, with partial arguments': (amount) => ({
    expected: changed(amount, ({ id }) => ({ id })),
    params: (wanted, got) => wanted.id === got.id,
  }),
  'in any order, with an asymmetric matcher in each': (amount, expect) => ({
    expected: changed(amount, ({ id }) => ({ id, page: expect.any(Number) })),
    params: (wanted, got) => wanted.id === got.id && wanted.page.asymmetricMatch(got.page),
  }),
};

export const caseNames = Object.keys(CASES);

/** Times one case. Every contestant must give its verdict. */
export async function matchingRow(name, amount, { expect, runner, goal }) {
  const given = CASES[name](amount, expect);
  const { calls = shuffled(callsOf(amount, oneTool)), expected, ordered = false, passes = true, params } = given;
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
  const work = `${label(amount)} calls ${name}, ${runner}`;
  for (const check of [ours, ...Object.values(peers)]) assert.equal(await check(), passes, work);
  await compare({ work, ours, peers, goal });
}

/** What an assertion costs before its matcher does anything. */
export const idle = { toDoNothing: () => ({ pass: true, message: String }) };
export const idleRow = (expect, runner) =>
  compare({ work: `A matcher that does nothing, ${runner}`, ours: () => expect(1).toDoNothing() });

/** The least that matching in any order can do. It shows how much of the growth is the machine's. */
export async function byIdRow(amount) {
  const [calls, expected] = [traceOf(shuffled(callsOf(amount, oneTool))).toolCalls, callsOf(amount, oneTool)];
  function byId() {
    const made = new Map();
    for (const call of calls) made.set(call.args.id, call);
    assert.ok(expected.every(({ args }) => made.get(args.id).args.page === args.page));
  }
  await compare({ work: `${label(amount)} calls in any order, by hand with a Map of their ids`, ours: byId });
}
