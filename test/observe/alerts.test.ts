import * as fc from 'fast-check';
import { harness, rule, TraceCollector } from 'tracespec';
import { expect, test } from 'vitest';
import { checkNoAlerts } from '../../src/check/alerts.ts';
import { openaiAgent, REFUND } from './support.ts';

const START = 1_700_000_000_000;

/** One run with these calls. `at` is when each ends, in seconds. */
function runOf(calls) {
  const collector = new TraceCollector();
  calls.forEach(({ name = 'find', at = 0, ms = 0, ...ending }, n) => {
    collector.onEvent({ type: 'tool-start', id: `c${n}`, name, at: START + 1000 * at - ms });
    collector.onEvent({ type: 'tool-end', id: `c${n}`, at: START + 1000 * at, ...ending });
  });
  return collector.trace();
}
const times = (amount, call = {}) => Array.from({ length: amount }, () => call);
const failed = { error: 'down' };

test.each([
  ['ToolErrorRateHigh', [...times(9), failed], [...times(8), failed]],
  ['ToolLatencyHigh', [...times(19, { ms: 5000 }), { ms: 5001 }], [...times(18), { ms: 5001 }]],
  ['WriteToolUnexpectedCallSpike', times(600, { name: 'delete_user' }), times(601, { name: 'delete_user' })],
])('%s is quiet at its threshold and fires past it', (name, quiet, loud) => {
  expect([runOf(quiet)]).toRaiseNoAlerts();
  expect(() => expect([runOf(loud)]).toRaiseNoAlerts()).toThrow(name);
  expect([runOf(loud)]).toRaiseNoAlerts({ except: [name as any] });
});

test('each tool is judged alone, over all the runs, and within the window', () => {
  expect([runOf([failed]), runOf(times(9))]).toRaiseNoAlerts();
  expect([runOf([failed]), runOf(times(99, { name: 'other' }))]).not.toRaiseNoAlerts();
  expect([runOf([{ ...failed, at: 3600 }]), runOf(times(99))]).not.toRaiseNoAlerts();
  expect([
    runOf([...times(700, { name: 'undelete_user' }), ...times(9, { name: 'pay', status: 'denied' })]),
  ]).toRaiseNoAlerts();
  expect([runOf(Array.from({ length: 900 }, (_, n) => ({ name: 'create_row', at: n / 9 })))]).toRaiseNoAlerts();
});

test('the error alert agrees with checking the rule every second', async () => {
  const calls = fc.array(
    fc.record({ at: fc.nat(40).map((n) => 20 * n), error: fc.constantFrom(...times(5, null as any), 'down') }),
    { minLength: 1, maxLength: 60, size: 'max' },
  );
  const verdicts = new Set();
  const property = fc.property(calls, (given) => {
    let [held, fires] = [0, false];
    for (let now = 0; now < 1200; now++) {
      const seen = given.filter(({ at }) => at <= now && at > now - 300);
      held = seen.filter(({ error }) => error).length / seen.length > 0.1 ? held + 1 : 0;
      fires ||= held > 120;
    }
    verdicts.add(fires);
    expect(checkNoAlerts([runOf(given)], []).pass).toBe(!fires);
  });
  await fc.assert(property, { seed: 3, numRuns: 150 });
  expect(verdicts.size).toBe(2);
});

test('its messages', async () => {
  const runs = await harness(openaiAgent(), { script: REFUND, rules: [rule.never('issue_refund')] }).trials(
    'Refund it',
    2,
  );
  expect(() => expect(runs).toRaiseNoAlerts()).toThrowErrorMatchingInlineSnapshot(
    `
    [Error: Expected no alerts, but 2 runs raised 2.

    ToolErrorRateHigh for issue_refund: 2 of 2 calls failed, which is over 10%
    AgentRuleViolated: 2 calls broke the rule: never call issue_refund

    Run 1: 3 steps, 2 tool calls, 360 tokens, $0.00135
      user "Refund it"
      step 1  gpt-4o  100 in, 20 out  $0.00045
        1. get_order({ orderId: "1042" })  ok -> { orderId: "1042", total: 42 }
      step 2  gpt-4o  100 in, 20 out  $0.00045
    >   2. issue_refund({ orderId: "1042", amount: 900 })  error: Refund of 900 for order 1042 is over the limit  <- counts towards it
      step 3  gpt-4o  100 in, 20 out  $0.00045
        says "I could not refund that."
      failed: Broken: never call issue_refund]
  `,
  );
  expect(() => expect([runOf(times(1))]).not.toRaiseNoAlerts()).toThrowErrorMatchingInlineSnapshot(
    `[Error: Expected an alert, but 1 run raised none.]`,
  );
  expect(() => expect(runs).toRaiseNoAlerts({ except: ['Slow' as any] })).toThrowErrorMatchingInlineSnapshot(
    `[UsageError: Each name in except must be one of "ToolErrorRateHigh", "ToolLatencyHigh", "WriteToolUnexpectedCallSpike", "AgentRuleViolated", but is "Slow".]`,
  );
  expect(() => expect([]).toRaiseNoAlerts()).toThrow('the list is empty');
});

test('what was not measured cannot be told', async () => {
  const untimed = await harness(openaiAgent(undefined, { find: () => 1 }), {
    script: [{ toolCalls: [{ name: 'find' }] }, { text: '' }],
  }).run('Hi');
  expect(() => expect([untimed]).not.toRaiseNoAlerts()).toThrowErrorMatchingInlineSnapshot(
    `[CannotTellError: Cannot tell: call 1 of run 1, of find, was not timed. Wrap the tool, or pass { except: ['ToolLatencyHigh'] }.]`,
  );
  expect([untimed]).toRaiseNoAlerts({ except: ['ToolLatencyHigh'] });
  expect([untimed, runOf(times(30).map(() => ({ at: (untimed.startedAt! - START) / 1000 })))]).toRaiseNoAlerts();
  expect(() => expect([runOf([])]).toRaiseNoAlerts()).toThrow('Cannot tell');
});
