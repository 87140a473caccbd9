import { JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import { matchers } from 'tracespec/matchers';
import { callsOf, manyTools, matchingRow, oneTool } from '../matching.mjs';
import { label, shuffled } from '../traces.mjs';

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);
chai.expect.extend(chai.expect, matchers);
const row = (given) => matchingRow({ ...given, expect: chai.expect });

for (const amount of [10, 1000, 100_000]) {
  const given = { calls: callsOf(amount, manyTools), expected: callsOf(amount, manyTools), ordered: true };
  await row({ ...given, work: `${label(amount)} calls in order`, goal: amount === 1000 ? { faster: 2 } : undefined });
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
