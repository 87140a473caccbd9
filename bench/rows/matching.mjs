import assert from 'node:assert/strict';
import { JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import { expect as jestExpect } from 'expect';
import { matchers } from 'tracespec/matchers';
import { compare } from '../measure.mjs';
import { agentevals, vitestEvals } from '../peers/index.mjs';
import { label, shuffled, traceOf } from '../traces.mjs';

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);
chai.expect.extend(chai.expect, matchers);
jestExpect.extend(matchers);

const callsOf = (amount, nameOf) =>
  Array.from({ length: amount }, (_, id) => ({
    name: nameOf(id),
    args: { id: `item-${id}`, page: id % 7, full: true },
  }));
const manyTools = (id) => `tool_${id % 10}`;
const oneTool = () => 'fetch';

/** `peers` is how many of the two can finish in reasonable time. Every contestant must give the verdict `passes`. */
async function row({ work, calls, expected, ordered, passes = true, peers = 2, expect = chai.expect, goal, options }) {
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
  const others = Object.entries({ 'vitest-evals': vitestEvals, agentevals })
    .slice(0, peers)
    .map(([name, peer]) => [name, peer(calls, expected, { ordered, ...options })]);
  for (const check of [ours, ...others.map(([, peer]) => peer)]) assert.equal(await check(), passes, work);
  await compare({ work, ours, peers: Object.fromEntries(others), goal });
}

for (const amount of [10, 1000, 100_000]) {
  const given = { calls: callsOf(amount, manyTools), expected: callsOf(amount, manyTools), ordered: true };
  await row({ ...given, work: `${label(amount)} calls in order`, goal: amount === 1000 ? { faster: 2 } : undefined });
  if (amount <= 1000)
    await row({ ...given, work: `${label(amount)} calls in order, Jest's expect`, expect: jestExpect });
}

for (const [amount, peers, faster] of [
  [10, 2],
  [1000, 2, 10],
  [10_000, 1, 100],
  [100_000, 0],
]) {
  const given = { calls: shuffled(callsOf(amount, oneTool)), expected: callsOf(amount, oneTool) };
  await row({ ...given, work: `${label(amount)} shuffled calls, any order`, peers, goal: { faster } });
}

const calls = shuffled(callsOf(1000, oneTool));
const changed = (change) =>
  callsOf(1000, oneTool).map(({ name, args }, place) => ({ name, args: change(args, place) }));
await row({
  work: '1,000 shuffled calls, partial arguments',
  calls,
  expected: changed(({ id }) => ({ id })),
  peers: 1,
  options: { params: (wanted, got) => wanted.id === got.id },
});
await row({
  work: '1,000 shuffled calls, an asymmetric matcher in each',
  calls,
  expected: changed(({ id }) => ({ id, page: chai.expect.any(Number) })),
  peers: 1,
  options: { params: (wanted, got) => wanted.id === got.id && wanted.page.asymmetricMatch(got.page) },
});
const oneWrong = changed((args, place) => (place === 900 ? { ...args, full: false } : args));
await row({ work: '1,000 shuffled calls, failing, with the message', calls, expected: oneWrong, passes: false });
await row({
  work: '1,000 calls in order, failing, with the message',
  calls: callsOf(1000, oneTool),
  expected: oneWrong,
  ordered: true,
  passes: false,
});
