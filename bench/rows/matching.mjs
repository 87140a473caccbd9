import { JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import { matchers } from 'tracespec/matchers';
import { matchingRow, SHAPES } from '../matching.mjs';

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);
const { expect } = chai;
expect.extend(expect, matchers);
const row = (given) => matchingRow({ ...given, expect, runner: 'Vitest' });

for (const shape of Object.keys(SHAPES)) {
  await row({ shape, amount: 1000, ordered: true, goal: { faster: 2 } });
  await row({ shape, amount: 1000, goal: { faster: 20 } });
  await row({ shape, amount: 10_000, goal: { faster: 200 } });
}
await row({ shape: 'nested', amount: 100_000 });
for (const patterns of ['an asymmetric matcher in each', 'a RegExp in each']) await row({ patterns, amount: 1000 });
for (const patterns of ['equal', 'one wrong, with the message']) await row({ patterns, shape: 'nested', amount: 10 });
await row({ patterns: 'one wrong, with the message', shape: 'nested', amount: 1000 });
