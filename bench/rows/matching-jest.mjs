// Apart from the other matching rows, since Jest's and Vitest's `expect` share one global slot.
import { expect } from 'expect';
import { matchers } from 'tracespec/matchers';
import { callsOf, manyTools, matchingRow } from '../matching.mjs';
import { label } from '../traces.mjs';

expect.extend(matchers);

for (const amount of [10, 1000]) {
  const [calls, expected] = [callsOf(amount, manyTools), callsOf(amount, manyTools)];
  await matchingRow({ work: `${label(amount)} calls in order, Jest's expect`, calls, expected, ordered: true, expect });
}
