import { expect, test } from 'vitest';
import { failureOf, runOf, traceFrom, USAGE } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const timed = (name, ms) =>
  traceFrom([
    { type: 'tool-start', id: '1', name, at: 0 },
    { type: 'tool-end', id: '1', at: ms },
    { type: 'run-end', durationMs: ms },
  ]);

test("a tool's time over a list leaves out the runs that did not call it", () => {
  const runs = [timed('other', 500), timed('fetch', 10), timed('fetch', 30)];
  expect(runs).toTakeLessThan(21, { tool: 'fetch', of: 'mean' });
  expect(failureOf(() => expect(runs).toTakeLessThan(20, { tool: 'fetch', of: 'mean' }))).toMatchInlineSnapshot(`
    "Expected the slowest call of fetch (mean of 2 runs) to be under 20 ms, but it is 20 ms.

    Highest is run 3, at 30 ms:

    Timeline: 1 tool call, 30 ms
    >   1. fetch({})  ok  30 ms  <- slowest"
  `);
  throwsBothWays([runs[0]], ['toTakeLessThan', 20, { tool: 'fetch', of: 'max' }], 'CannotTellError', /not called/);
  throwsBothWays([...runs, traceFrom([])], ['toTakeLessThan', 99, { tool: 'fetch', of: 'max' }], 'CannotTellError');
});

test('a run that was not timed cannot be told', () => {
  const run = runOf('search');
  const untimed = { ...run, metrics: { ...run.metrics, durationMs: null } };
  throwsBothWays(untimed, ['toTakeLessThan', 1000], 'CannotTellError', /how long/);
});

test('imported totals that are known to fall short are a lower bound', () => {
  const short = { ...runOf(), source: 'imported', gaps: [{ missing: 'usage', reason: 'the totals are partial.' }] };
  throwsBothWays(short, ['toCostLessThan', 1], 'CannotTellError', /partial/);
  throwsBothWays(short, ['toUseFewerTokensThan', 9999], 'CannotTellError', /partial/);
  expect(short).not.toUseFewerTokensThan(1100);
});

test('the tokens and steps that were seen are a lower bound', () => {
  const partly = traceFrom([
    { type: 'model-call', usage: USAGE },
    { type: 'model-call', usage: { inputTokens: 50 } },
  ]);
  expect(partly).not.toUseFewerTokensThan(1150);
  throwsBothWays(partly, ['toUseFewerTokensThan', 1151], 'CannotTellError', /step 2/);
  const uncounted = { ...partly, metrics: { ...partly.metrics, steps: null } };
  expect(uncounted).not.toTakeFewerStepsThan(2);
  throwsBothWays(uncounted, ['toTakeFewerStepsThan', 3], 'CannotTellError');
});
