import { EventEmitter, once } from 'node:events';
import { harness } from 'tracespec';
import { checkAgent, checkCase } from 'tracespec/fast-check';
import { expect, test, vi } from 'vitest';
import { failure } from './support.ts';

const wipe = vi.fn(() => 'wiped');
/** An agent that leaves a call of `wipe` to `later`. No rule names that tool. */
const leaving = (later) =>
  harness(
    (_, { tools }) => {
      later(() => void tools.wipe());
      return tools.look();
    },
    { tools: { look: () => [], wipe } },
  );

test('a call from an earlier attempt is refused, and ends the search', async () => {
  const attempts = new EventEmitter();
  const agent = leaving((call) => void once(attempts, 'start').then(call));
  const error = await failure(checkAgent(agent, { input: 1, seed: 1, beforeEach: () => attempts.emit('start') }));
  expect(error.message).toMatchInlineSnapshot(`
    "Cannot tell: wipe was called after its run had ended, where no rule or check sees it. The call was refused. Await that work in the agent.

    2 of 200 attempts ran to a verdict (seed 1).
    Calls that ran, of those requested: look 2 of 2, wipe 0 of 0
    Hardly tested: wipe, since it was never requested."
  `);
  expect(wipe).not.toHaveBeenCalled();
});

test("a search and a single case wait for the last run's timers", async () => {
  const agent = leaving((call) => setTimeout(() => call(), 10));
  await expect(checkAgent(agent, { input: 1, runs: 1 })).rejects.toThrow('wipe was called after its run had ended');
  await expect(checkCase(agent, { input: 1 })).rejects.toThrow('wipe was called after its run had ended');
  expect(wipe).not.toHaveBeenCalled();
});

let hasPassed = false;
test.fails('a call that comes after the search has passed fails the test', async () => {
  const events = new EventEmitter();
  await checkAgent(
    leaving((call) => void once(events, 'passed').then(call)),
    { input: 1, runs: 2 },
  );
  events.emit('passed');
  await new Promise((resolve) => setImmediate(resolve));
  hasPassed = true;
});

test('and is refused', () => {
  expect(hasPassed).toBe(true);
  expect(wipe).not.toHaveBeenCalled();
});
