import { harness, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { tuning } from '../../bench/planted/tuning/index.mjs';

async function witnessShowsFault(bug: any, isBuggy: boolean): Promise<boolean> {
  const { inputs, script, faults } = bug.witness;
  bug.reset();
  const agent = harness(bug.agent(isBuggy), { tools: bug.tools });
  const run = await agent.conversation({ script, faults }).play(inputs);
  return (bug.rules !== undefined && violations(run, bug.rules).length > 0) || bug.check?.(run) === false;
}

describe.each(tuning)('$name', (bug) => {
  test('shows in the buggy agent', async () => {
    expect(await witnessShowsFault(bug, true)).toBe(true);
  });

  test('does not show in the twin', async () => {
    expect(await witnessShowsFault(bug, false)).toBe(false);
  });
});
