// Apart from the other matching rows, since Jest's and Vitest's `expect` share one global slot.
import { expect } from 'expect';
import { matchers } from 'tracespec/matchers';
import { idle, idleRow, matchingRow } from '../matching.mjs';

expect.extend({ ...matchers, ...idle });

await idleRow(expect, 'Jest');
for (const name of ['in order', 'in order, failing, with the message', 'in any order']) {
  for (const amount of [10, 1000]) await matchingRow(name, amount, { expect, runner: 'Jest' });
}
