import { expect, test } from 'vitest';
import { faultBugs } from '../../bench/planted/fault-bugs.mjs';
import { modelBugs } from '../../bench/planted/model-bugs.mjs';
import { ours, search } from '../../bench/planted/trial.mjs';
import { varied } from '../../bench/planted/varied.mjs';

// One seed and a short look at each twin. `npm run bench -- search` takes more.
test.each([...modelBugs, ...faultBugs, ...varied])('$name: found and shrunk, and its twin passes', async (bug: any) => {
  const found = await search(bug, true, ours, 1);
  expect(found?.message).not.toMatch(/did not fail in the same way/);
  if (bug.fewestCalls === null) expect(found.message).toContain('The agent did not stop.');
  else expect(found.trace.toolCalls).toHaveLength(bug.fewestCalls);
  expect(await search(bug, false, ours, 1, 6)).toBeUndefined();
});
