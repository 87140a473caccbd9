import { anyOf, exact, optional, rule } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { failureOf, runOf, traceFrom, USAGE } from '../support/traces.ts';

const lookup = { name: 'get_order', args: { orderId: '1042' }, result: { total: 42 } };
const refund = { name: 'issue_refund', args: { orderId: '1042', amount: 420 }, result: { refunded: 420 } };
const run = runOf({ user: 'Order 1042 arrived broken' }, lookup, refund);
const short = runOf('search', 'book');

describe('toHaveCalledTool', () => {
  test('shows the closest call', () => {
    expect(failureOf(() => expect(run).toHaveCalledTool('issue_refund', { orderId: '1042', amount: 42 })))
      .toMatchInlineSnapshot(`
      "Expected a call of issue_refund({ orderId: "1042", amount: 42 }), but found none.

      Closest is call 2:
        amount: expected 42, received 420

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        user "Order 1042 arrived broken"
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. get_order({ orderId: "1042" })  ok -> { total: 42 }
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. issue_refund({ orderId: "1042", amount: 420 })  ok -> { refunded: 420 }  <- closest
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('lists what matched under .not', () => {
    expect(failureOf(() => expect(run).not.toHaveCalledTool('issue_refund'))).toMatchInlineSnapshot(`
      "Expected no call of issue_refund, but found 1.

      call 2: issue_refund({ orderId: "1042", amount: 420 })

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        user "Order 1042 arrived broken"
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. get_order({ orderId: "1042" })  ok -> { total: 42 }
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. issue_refund({ orderId: "1042", amount: 420 })  ok -> { refunded: 420 }  <- matches
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('shows status, result and extra keys', () => {
    const failed = runOf({ ...refund, error: new Error('card declined') });
    expect(failureOf(() => expect(failed).toHaveCalledTool('issue_refund', exact({ amount: 420 }), { status: 'ok' })))
      .toMatchInlineSnapshot(`
      "Expected a call of issue_refund(exact({ amount: 420 })) with status "ok", but found none.

      Closest is call 1:
        orderId: expected nothing, received "1042"
        status: expected "ok", received "error"

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.007
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. issue_refund({ orderId: "1042", amount: 420 })  error: card declined  <- closest
        step 2  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('counts', () => {
    expect(failureOf(() => expect(short).toHaveCalledToolTimes('book', 2))).toMatchInlineSnapshot(`
      "Expected 2 calls of book, but found 1.

      call 2: book({})

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. search({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. book({})  ok  <- matches
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(short).not.toHaveCalledTool('book', undefined, { times: { max: 3 } })))
      .toMatchInlineSnapshot(`
      "Expected anything but at most 3 calls of book, but found 1.

      call 2: book({})

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. search({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. book({})  ok  <- matches
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('shows the path to a nested call', () => {
    const nested = traceFrom([
      { type: 'tool-start', id: 'a', name: 'clerk' },
      { type: 'tool-start', id: 'z', name: 'audit' },
      { type: 'tool-start', id: 'b', name: 'janitor', parentId: 'a' },
      { type: 'tool-start', id: 'c', name: 'purge', parentId: 'b' },
    ]);
    expect(failureOf(() => expect(nested).not.toHaveCalledTool('purge'))).toMatchInlineSnapshot(`
      "Expected no call of purge, but found 1.

      call 4 (clerk > janitor > purge): purge({})

      Timeline: 4 tool calls
          1. clerk({})  unfinished
              3. janitor({})  unfinished
      >           4. purge({})  unfinished  <- matches
          2. audit({})  unfinished"
    `);
  });
  test('fits 10,000 calls on one screen', () => {
    const long = runOf(
      ...Array.from({ length: 10_000 }, (_, row) => ({ name: 'save', args: { row, done: row !== 6000 } })),
    );
    expect(failureOf(() => expect(long).toHaveCalledTool('save', { done: false, row: 6000, by: 'me' })))
      .toMatchInlineSnapshot(`
      "Expected a call of save({ done: false, row: 6000, by: "me" }), but found none.

      Closest is call 6001:
        by: expected "me", received nothing

      Timeline: 10,001 steps, 10,000 tool calls, 11,001,100 tokens, $35.0035
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
              1. save({ row: 0, done: true })  ok
        … 5,997 steps, 5,996 calls not shown
           5998. save({ row: 5997, done: true })  ok
        step 5999  gpt-4o  1,000 in, 100 out  $0.0035
           5999. save({ row: 5998, done: true })  ok
        step 6000  gpt-4o  1,000 in, 100 out  $0.0035
           6000. save({ row: 5999, done: true })  ok
        step 6001  gpt-4o  1,000 in, 100 out  $0.0035
      >    6001. save({ row: 6000, done: false })  ok  <- closest
        step 6002  gpt-4o  1,000 in, 100 out  $0.0035
           6002. save({ row: 6001, done: true })  ok
        step 6003  gpt-4o  1,000 in, 100 out  $0.0035
           6003. save({ row: 6002, done: true })  ok
        step 6004  gpt-4o  1,000 in, 100 out  $0.0035
        … 3,996 steps, 3,996 calls not shown
          10000. save({ row: 9999, done: true })  ok
        step 10001  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(long).not.toHaveCalledTool('save')).split('\n').length).toBeLessThan(32);
  });
  test('shows where two long texts part', () => {
    const text = 'word '.repeat(40);
    const wordy = runOf({ name: 'send', args: { body: `${text}yes` } });
    expect(
      failureOf(() => expect(wordy).toHaveCalledTool('send', { body: `${text}no` })).split('\n')[3],
    ).toMatchInlineSnapshot(`"  body: expected …"word word word word no", received …"word word word word yes""`);
  });
});

describe('budgets', () => {
  const nested = traceFrom([
    { type: 'model-call', model: 'gpt-4o', usage: USAGE, costUsd: 0.01, durationMs: 900, at: 900 },
    { type: 'tool-start', id: 'a', name: 'summarize', at: 900 },
    {
      type: 'model-call',
      model: 'gpt-4o-mini',
      usage: USAGE,
      costUsd: 0.004,
      parentId: 'a',
      durationMs: 1200,
      at: 2100,
    },
    { type: 'tool-end', id: 'a', at: 2200 },
    { type: 'run-end', durationMs: 2200 },
  ]);
  test('cost shows where the money went', () => {
    expect(failureOf(() => expect(nested).toCostLessThan(0.01))).toMatchInlineSnapshot(`
      "Expected the cost to be under $0.01, but it is $0.014.

      gpt-4o: $0.01 (71%) in 1 step
      gpt-4o-mini inside summarize: $0.004 (29%) in 1 step

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.014
      > step 1  gpt-4o  1,000 in, 100 out  $0.01  <- costliest
          1. summarize({})  ok
            step 2  gpt-4o-mini  1,000 in, 100 out  $0.004"
    `);
    expect(failureOf(() => expect([run, nested]).not.toCostLessThan(1, { of: 'mean' }))).toMatchInlineSnapshot(`
      "Expected the cost (mean of 2 runs) to be at least $1.00, but it is $0.01225.

      Highest is run 2, at $0.014:
      gpt-4o: $0.01 (71%) in 1 step
      gpt-4o-mini inside summarize: $0.004 (29%) in 1 step

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.014
      > step 1  gpt-4o  1,000 in, 100 out  $0.01  <- costliest
          1. summarize({})  ok
            step 2  gpt-4o-mini  1,000 in, 100 out  $0.004"
    `);
  });
  test('cost cannot tell', () => {
    const unpriced = traceFrom([{ type: 'model-call', model: 'acme-9', usage: USAGE }]);
    expect(failureOf(() => expect(unpriced).toCostLessThan(0.05))).toMatchInlineSnapshot(`
      "Cannot tell: the model "acme-9" has no price. Add \`prices: { "acme-9": { input, output } }\`, in dollars per million tokens.

      Timeline: 1 step, 0 tool calls, 1,100 tokens
        step 1  acme-9  1,000 in, 100 out  no price"
    `);
  });
  test('tokens, time and steps', () => {
    expect(failureOf(() => expect(nested).toUseFewerTokensThan(200, { kind: 'output' }))).toMatchInlineSnapshot(`
      "Expected the output token count to be under 200 tokens, but it is 200 tokens.

      gpt-4o: 100 tokens (50%) in 1 step
      gpt-4o-mini inside summarize: 100 tokens (50%) in 1 step

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.014
      > step 1  gpt-4o  1,000 in, 100 out  $0.01  <- largest
          1. summarize({})  ok
            step 2  gpt-4o-mini  1,000 in, 100 out  $0.004"
    `);
    expect(failureOf(() => expect(nested).toTakeLessThan(2000))).toMatchInlineSnapshot(`
      "Expected the time to be under 2 s, but it is 2.2 s.

      summarize: 1.3 s in 1 call
      gpt-4o-mini: 1.2 s in 1 call
      gpt-4o: 900 ms in 1 call

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.014, 2.2 s
        step 1  gpt-4o  1,000 in, 100 out  $0.01  900 ms
      >   1. summarize({})  ok  1.3 s  <- slowest
            step 2  gpt-4o-mini  1,000 in, 100 out  $0.004  1.2 s"
    `);
    expect(failureOf(() => expect(short).toTakeFewerStepsThan(3))).toMatchInlineSnapshot(`
      "Expected the step count to be under 3 steps, but it is 3 steps.

      search: 1 call
      book: 1 call

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. search({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
          2. book({})  ok
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
});

describe('checks on every call', () => {
  test('errors', () => {
    expect(failureOf(() => expect(runOf({ name: 'drop_table', error: 'locked' })).toHaveNoToolErrors()))
      .toMatchInlineSnapshot(`
      "Expected no call to fail, but 1 of 1 call did.

      call 1: drop_table({}) failed: locked

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.007
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. drop_table({})  error: locked  <- failed
        step 2  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(runOf()).not.toHaveNoToolErrors())).toMatchInlineSnapshot(`
      "Expected some call to fail, but none of 0 calls did.

      Timeline: 1 step, 0 tool calls, 1,100 tokens, $0.0035
        step 1  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('only called, repeats and schemas', () => {
    expect(failureOf(() => expect(short).toHaveOnlyCalledTools(['search', /^get_/]))).toMatchInlineSnapshot(`
      "Expected no call to fall outside [search, /^get_/], but 1 of 2 calls did.

      call 2: book({}) is not allowed

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. search({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. book({})  ok  <- not allowed
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(runOf(lookup, lookup)).toHaveNoRepeatedToolCalls())).toMatchInlineSnapshot(`
      "Expected no call to repeat an earlier one, but 1 of 2 calls did.

      call 2: get_order({ orderId: "1042" }) repeats call 1

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. get_order({ orderId: "1042" })  ok -> { total: 42 }
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. get_order({ orderId: "1042" })  ok -> { total: 42 }  <- repeat
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    const schemas = { issue_refund: { type: 'object', properties: { amount: { maximum: 100 } } } };
    expect(failureOf(() => expect(runOf(refund)).toHaveValidToolCalls({ schemas }))).toMatchInlineSnapshot(`
      "Expected no call to break its schema, but 1 of 1 call did.

      call 1: issue_refund({ orderId: "1042", amount: 420 }) at amount: 420 is greater than 100.

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.007
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. issue_refund({ orderId: "1042", amount: 420 })  ok -> { refunded: 420 }  <- invalid
        step 2  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('handoffs', () => {
    const handed = traceFrom([{ type: 'model-call' }, { type: 'handoff', from: 'Triage', to: 'Sales' }]);
    expect(failureOf(() => expect(handed).toHaveHandedOffTo('Billing'))).toMatchInlineSnapshot(`
      "Expected a handoff to "Billing", but found none.

      Triage handed off to Sales

      Timeline: 1 step, 0 tool calls
        step 1
        handoff to Sales"
    `);
    expect(failureOf(() => expect(handed).not.toHaveHandedOffTo('Sales')).split('\n')[0]).toMatchInlineSnapshot(
      `"Expected no handoff to "Sales", but found one."`,
    );
  });
});

describe('sequences', () => {
  test('any order', () => {
    expect(
      failureOf(() => expect(run).toHaveCalledTools([{ name: 'issue_refund', args: { amount: 42 } }], { exact: true })),
    ).toMatchInlineSnapshot(`
      "Expected exactly 1 call in any order, but found 1 missing and 2 unexpected.

      Missing: issue_refund({ amount: 42 })
        Closest is call 2:
          amount: expected 42, received 420
      call 1: get_order({ orderId: "1042" }) is unexpected
      call 2: issue_refund({ orderId: "1042", amount: 420 }) is unexpected

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        user "Order 1042 arrived broken"
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. get_order({ orderId: "1042" })  ok -> { total: 42 }  <- unexpected
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. issue_refund({ orderId: "1042", amount: 420 })  ok -> { refunded: 420 }  <- closest
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(runOf('ping')).toHaveCalledTools(['ping', 'ping']))).toMatchInlineSnapshot(`
      "Expected 2 calls in any order, but found 1 missing.

      Missing: ping
        Only call 1 and its like match, and other patterns need them.

      Timeline: 2 steps, 1 tool call, 2,200 tokens, $0.007
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. ping({})  ok  <- closest
        step 2  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(failureOf(() => expect(short).not.toHaveCalledTools(['book']))).toMatchInlineSnapshot(`
      "Expected not to find these calls in any order, but did.

      call 2: book({})

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. search({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. book({})  ok  <- matches
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('in order', () => {
    expect(failureOf(() => expect(runOf(['verify', 'pay'])).toHaveCalledToolsInOrder(['verify', 'pay'])))
      .toMatchInlineSnapshot(`
      "Expected 2 calls in order, but found no pay after call 1 (verify).

      Call 2 matches, but it was requested in the same model reply as call 1.

      Timeline: 2 steps, 2 tool calls, 2,200 tokens, $0.007
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. verify({})  ok  <- matches pattern 1
      >   2. pay({})  ok  <- too early
        step 2  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('in parallel', () => {
    expect(failureOf(() => expect(short).toHaveCalledToolsInParallel(['search', 'book']))).toMatchInlineSnapshot(`
      "Expected 2 calls in parallel, but they neither came in one model reply nor all overlapped in time.

      call 1: search({}) in step 1
      call 2: book({}) in step 2

      Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
      >   1. search({})  ok  <- matches
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. book({})  ok  <- matches
        step 3  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
  });
  test('whole sequence', () => {
    expect(
      failureOf(() => expect(runOf('read', 'email', 'write')).toMatchToolSequence(['read', optional('lint'), 'write'])),
    ).toMatchInlineSnapshot(`
      "Expected lint or write, but call 2 is email({}).

      Timeline: 4 steps, 3 tool calls, 4,400 tokens, $0.014
        step 1  gpt-4o  1,000 in, 100 out  $0.0035
          1. read({})  ok
        step 2  gpt-4o  1,000 in, 100 out  $0.0035
      >   2. email({})  ok  <- does not fit
        step 3  gpt-4o  1,000 in, 100 out  $0.0035
          3. write({})  ok
        step 4  gpt-4o  1,000 in, 100 out  $0.0035"
    `);
    expect(
      failureOf(() => expect(short).toMatchToolSequence(['search', 'book', anyOf('pay', 'hold')])).split('\n')[0],
    ).toMatchInlineSnapshot(`"Expected pay or hold next, but the run ended after 2 calls."`);
    expect(
      failureOf(() => expect(short).not.toMatchToolSequence(['search', 'book'])).split('\n')[0],
    ).toMatchInlineSnapshot(`"Expected the calls not to fit the sequence, but they do."`);
  });
});

test('rules', () => {
  const lookedUp = rule.every('issue_refund').after('get_order', { same: 'orderId' });
  const other = runOf({ ...lookup, args: { orderId: '7' } }, refund);
  expect(failureOf(() => expect([run, other]).toFollow(lookedUp))).toMatchInlineSnapshot(`
    "1 of 2 runs broke a rule. Run 2:

    Rule: every issue_refund comes after get_order, for the same orderId
      call 2: issue_refund({ orderId: "1042", amount: 420 }) - call 1 (get_order) does not count: it has orderId "7", and this call has orderId "1042"

    Timeline: 3 steps, 2 tool calls, 3,300 tokens, $0.0105
      step 1  gpt-4o  1,000 in, 100 out  $0.0035
        1. get_order({ orderId: "7" })  ok -> { total: 42 }
      step 2  gpt-4o  1,000 in, 100 out  $0.0035
    >   2. issue_refund({ orderId: "1042", amount: 420 })  ok -> { refunded: 420 }  <- breaks a rule
      step 3  gpt-4o  1,000 in, 100 out  $0.0035"
  `);
  expect(failureOf(() => expect([run, run]).not.toFollow(lookedUp))).toMatchInlineSnapshot(`
    "Expected a rule to be broken, but all hold.

    Rule: every issue_refund comes after get_order, for the same orderId (applied to 2 calls)"
  `);
});

test('a snapshot is an outline without ids, times or key order', () => {
  expect(runOf(lookup, [refund, { name: 'notify', error: 'down' }])).toMatchInlineSnapshot(`
    Trace (completed)
    step 1
      get_order({ orderId: "1042" }) ok
    step 2
      issue_refund({ amount: 420, orderId: "1042" }) ok
      notify({}) error
    step 3
  `);
});

describe('size', () => {
  test('a name of any length leaves the lines short, and their ends in view', () => {
    const message = failureOf(() => expect(runOf('x'.repeat(50_000))).toHaveOnlyCalledTools([]));
    expect(message.length).toBeLessThan(1200);
    expect(message).toContain('({}) is not allowed');
  });
  test('a deep path keeps both its ends', () => {
    const starts = Array.from({ length: 3000 }, (_, depth) => ({
      type: 'tool-start',
      id: `t${depth}`,
      name: `agent${depth}`,
      parentId: depth > 0 ? `t${depth - 1}` : undefined,
    }));
    const deep = traceFrom(starts);
    expect(failureOf(() => expect(deep).not.toHaveCalledTool('agent2999')).split('\n')[2]).toMatchInlineSnapshot(
      `"call 3000 (agent0 > … > agent2996 > agent2997 > agent2998 > agent2999): agent2999({})"`,
    );
    expect(() => expect(deep).toHaveNoToolErrors()).toThrow('Cannot tell: call 1, of agent0, has no result');
  });
  test('the closest call is the one with the fewest differences', () => {
    const saves = [{ a: 0 }, { a: 0, b: { c: 1, d: [1] } }, { a: 1 }].map((args) => ({ name: 'save', args }));
    const message = failureOf(() => expect(runOf(...saves)).toHaveCalledTool('save', { a: 0, b: { c: 1, d: [1, 2] } }));
    expect(message.split('\n\n')[1]).toMatchInlineSnapshot(`
      "Closest is call 2:
        b.d: expected [1, 2] (length 2), received [1] (length 1)"
    `);
  });
});
