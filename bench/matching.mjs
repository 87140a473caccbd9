import assert from 'node:assert/strict';
import { compare } from './measure.mjs';
import { agentevals, vitestEvals } from './peers/index.mjs';
import { traceOf } from './traces.mjs';

export const callsOf = (amount, nameOf) =>
  Array.from({ length: amount }, (_, id) => ({
    name: nameOf(id),
    args: { id: `item-${id}`, page: id % 7, full: true },
  }));
export const manyTools = (id) => `tool_${id % 10}`;
export const oneTool = () => 'fetch';

/** `peers` is how many of the two can finish in reasonable time. Every contestant must give the verdict `passes`. */
export async function matchingRow({ work, calls, expected, ordered, passes = true, peers = 2, expect, goal, options }) {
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
