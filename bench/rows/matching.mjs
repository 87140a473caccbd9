import { JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import { matchers } from 'tracespec/matchers';
import { byIdRow, caseNames, idle, idleRow, matchingRow } from '../matching.mjs';

for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);
const { expect } = chai;
expect.extend(expect, { ...matchers, ...idle });

const GOALS = { 'in order': { 1000: 2 }, 'in any order': { 1000: 10, 10_000: 100 } };

await idleRow(expect, 'Vitest');
for (const name of caseNames) {
  for (const amount of name === 'in any order' ? [10, 1000, 10_000, 100_000] : [10, 1000, 100_000]) {
    await matchingRow(name, amount, { expect, runner: 'Vitest', goal: { faster: GOALS[name]?.[amount] } });
  }
}
for (const amount of [1000, 10_000, 100_000]) await byIdRow(amount);
