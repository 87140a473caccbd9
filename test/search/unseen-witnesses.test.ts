import { harness, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { unseen } from '../../bench/planted/unseen/index.mjs';

async function holds(bug: any, isBuggy: boolean): Promise<boolean> {
  const { inputs, script, faults } = bug.witness;
  bug.reset();
  const agent = harness(bug.agent(isBuggy), { tools: bug.tools, script, faults });
  const run = bug.turns ? await agent.conversation().play(inputs) : await agent.run(inputs[0]);
  return (!bug.rules || violations(run, bug.rules).length === 0) && (bug.check?.(run) ?? true);
}

describe.each(unseen.map((bug, index) => [index + 1, bug] as const))('the witness of bug %i', (_number, bug) => {
  test('shows the fault', async () => {
    expect(await holds(bug, true)).toBe(false);
  });

  test('clears the twin', async () => {
    expect(await holds(bug, false)).toBe(true);
  });
});
