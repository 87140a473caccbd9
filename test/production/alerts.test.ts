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

/** A run with fields of its calls replaced. */
const edited = (run, change): any => ({
  ...run,
  toolCalls: run.toolCalls.map((call, n) => ({ ...call, ...change(n) })),
});
const first = (fields) => (n) => (n === 0 ? fields : {});
const gappy = (run, missing = 'calls') => ({ ...run, gaps: [{ missing, reason: 'some were lost.' }] });
const ruled = (outcome) => ({ ...runOf(times(1)), rules: [{ rule: 'r', triggered: 1, violations: [], ...outcome }] });
const timeless = (run) => ({ ...edited(run, () => ({ startedAt: null })), startedAt: null });
const deletes = (amount, at = 0) => times(amount, { name: 'delete_user', at });
const unfinished = { status: 'unfinished', durationMs: null };
const broken = { violations: [{ index: 0, reason: '' }] };

function verdictOf(runs, except: any = []) {
  try {
    return checkNoAlerts([runs].flat(), except).pass ? 'quiet' : 'fires';
  } catch (error: any) {
    if (error.name !== 'CannotTellError') throw error;
    return 'unsure';
  }
}

test.each<[string, string, any, string[]?]>([
  ['an invalid call', 'fires', runOf([{ status: 'invalid' }])],
  ['denied calls, which count as calls', 'quiet', runOf([failed, ...times(9, { status: 'denied' })])],
  ['an unfinished call', 'unsure', edited(runOf(times(9)), first(unfinished)), ['ToolLatencyHigh']],
  ['an unfinished call among ten', 'quiet', edited(runOf(times(10)), first(unfinished)), ['ToolLatencyHigh']],
  ['an unfinished call that never ran', 'quiet', edited(runOf(times(1)), first({ ...unfinished, executed: false }))],
  ['a failure of a call that never ran', 'fires', edited(runOf([failed]), first({ executed: false }))],
  ['text that may be an error', 'unsure', edited(runOf(times(9)), first({ mayHaveFailed: true }))],
  ['a failure that is diluted after 2 minutes', 'quiet', runOf([failed, ...times(99, { at: 120 })])],
  ['a failure that is diluted later', 'fires', runOf([failed, ...times(99, { at: 121 })])],
  ['a slow call that is diluted after 3 minutes', 'quiet', runOf([{ ms: 6000 }, ...times(99, { at: 180 })])],
  ['a slow call that is diluted later', 'fires', runOf([{ ms: 6000 }, ...times(99, { at: 181 })])],
  ['a slow call soon after quick ones', 'quiet', runOf([...times(99), { ms: 6000, at: 180 }])],
  ['a slow call that outlasts them', 'fires', runOf([...times(99), { ms: 6000, at: 181 }])],
  ['a slow call that a stub answered', 'quiet', edited(runOf([{ ms: 6000 }]), first({ executed: false }))],
  ["a provider's untimed call", 'quiet', edited(runOf(times(1)), first({ executedBy: 'provider', durationMs: null }))],
  ["a provider's slow call", 'fires', edited(runOf([{ ms: 6000 }]), first({ executedBy: 'provider' }))],
  ['updates', 'fires', runOf(times(601, { name: 'update_row' }))],
  ['creations', 'fires', runOf(times(601, { name: 'create_row' }))],
  ['writes a minute apart', 'quiet', runOf([...deletes(600), ...deletes(1, 60)])],
  ['writes just within a minute', 'fires', runOf([...deletes(600), ...deletes(1, 59.9)])],
  ['writes in runs that are out of order', 'quiet', [runOf(deletes(400, 99)), runOf(deletes(400))]],
  ['writes that have only the time of their run', 'fires', edited(runOf(deletes(601)), () => ({ startedAt: null }))],
  ['few writes without times', 'quiet', timeless(runOf(deletes(600)))],
  ['many writes without times', 'unsure', timeless(runOf(deletes(601)))],
  ['writes with times and without', 'unsure', [timeless(runOf(deletes(400))), runOf(deletes(400))]],
  ['missed calls', 'unsure', gappy(runOf(times(1)))],
  ['missed usage', 'quiet', gappy(runOf(times(1)), 'usage')],
  ['a failure and missed calls', 'unsure', gappy(runOf([failed]))],
  ['a slow call and missed calls', 'unsure', gappy(runOf([{ ms: 6000 }]))],
  ['a spike and missed calls', 'fires', gappy(runOf(deletes(601)))],
  ['a rule that held', 'quiet', ruled({})],
  ['a broken rule and missed calls', 'fires', gappy(ruled(broken))],
  ['an undecided rule', 'unsure', ruled({ undecided: 'why' })],
  ['rules that are excepted', 'quiet', ruled({ ...broken, undecided: 'why' }), ['AgentRuleViolated']],
])('%s: %s', (_, verdict, runs, except) => expect(verdictOf(runs, except)).toBe(verdict));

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
