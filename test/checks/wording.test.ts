// The rarer messages, without their timelines.
import { anyOf, anyOrder, harness, optional, rule, TraceCollector } from 'tracespec';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf, runOf, traceFrom, USAGE } from '../support/traces.ts';

const messagesOf = (...assertions) =>
  assertions.map((assertion) => failureOf(assertion).split('\n\nTimeline')[0].replaceAll('\n\n', '\n')).join('\n---\n');
const start = (id, name, more?) => ({ type: 'tool-start', id, name, ...more });
const end = (id) => ({ type: 'tool-end', id });
const overlapping = traceFrom([start('1', 'open'), start('2', 'close'), end('1'), end('2')]);
const malformed = traceFrom([{ type: 'model-call', toolCalls: [{ id: '1', name: 'pay', rawArgs: '{"sum":' }] }]);

test('what is no trace', () => {
  const strangers = [[runOf('a')], [{ role: 'user' }], harness(() => 1), new TraceCollector(), 'Done'];
  const assertions = strangers.map((value) => () => expect(value).toHaveCalledTool('a'));
  expect(messagesOf(...assertions, () => expect([]).toFollow(rule.never('a')))).toMatchInlineSnapshot(`
    "Expected a trace, but received a list of traces. Check each one, or use toPassAtRate.
    ---
    Expected a trace, but received [{ role: "user" }]. Messages and spans become a trace with toTrace.
    ---
    Expected a trace, but received the harness itself. Pass \`await agent.run(input)\`.
    ---
    Expected a trace, but received its source. Pass what \`.trace()\` returns.
    ---
    Expected a trace, but received "Done". A trace comes from agent.run, a TraceCollector, loadTraces or toTrace.
    ---
    Expected at least one trace, but the list is empty."
  `);
});

test('counts and closest calls', () => {
  const run = traceFrom([
    start('1', 'pay', { args: { items: [{ sku: 'a' }], password: 'hunter2' }, agent: 'shop' }),
    end('1'),
  ]);
  expect(
    messagesOf(
      () => expect(run).toHaveCalledTool('pay', {}, { times: { min: 2 } }),
      () => expect(run).toHaveCalledTool('pay', {}, { times: { min: 2, max: 3 } }),
      () => expect(run).toHaveCalledTool('pay', { items: [{ sku: 'b' }], password: 'other' }),
      () => expect(run).toHaveCalledTool('pay', undefined, { agent: /billing/, executed: false, result: { id: 1 } }),
      () => expect(run).toHaveCalledTool({ name: 'pay', args: {} }, { items: [] }),
      () => expect(malformed).toHaveCalledTool('pay', { sum: 1 }),
      () => expect(malformed).toHaveNoToolErrors(),
      () => expect(runOf(...'aaaaaaaa'.split(''))).toHaveNoRepeatedToolCalls(),
    ),
  ).toMatchInlineSnapshot(`
    "Expected at least 2 calls of pay({}), but found 1.
    call 1: pay({ items: [{ sku: "a" }], password: [redacted] })
    ---
    Expected 2 to 3 calls of pay({}), but found 1.
    call 1: pay({ items: [{ sku: "a" }], password: [redacted] })
    ---
    Expected a call of pay({ items: [{ sku: "b" }], password: [redacted] }), but found none.
    Closest is call 1:
      items[0].sku: expected "b", received "a"
      password: expected [redacted], received [redacted]
    ---
    Expected a call of pay with agent /billing/ and executed false and result { id: 1 }, but found none.
    Closest is call 1:
      executed: expected false, received true
      agent: expected /billing/, received "shop"
      result: expected { id: 1 }, received nothing
    ---
    args is given both in the pattern and beside it. Give it once.
    ---
    Expected a call of pay({ sum: 1 }), but found none.
    Closest is call 1:
      arguments: expected { sum: 1 }, received "not valid JSON: {\\"sum\\":"
    ---
    Expected no call to fail, but 1 of 1 call did.
    call 1: pay("{\\"sum\\":") was invalid: its arguments are not valid JSON
    ---
    Expected no call to repeat an earlier one, but 7 of 8 calls did.
    call 2: a({}) repeats call 1
    call 3: a({}) repeats call 1
    call 4: a({}) repeats call 1
    call 5: a({}) repeats call 1
    call 6: a({}) repeats call 1
    … and 2 more"
  `);
});

test('orders and sequences', () => {
  const run = runOf('search', 'book', { name: 'pay', args: { sum: 1, tip: 1 } });
  const pay = (args) => ({ name: 'pay', args });
  expect(
    messagesOf(
      () => expect(run).toHaveCalledToolsInOrder(['book', 'search']),
      () => expect(run).not.toHaveCalledToolsInOrder(['search', 'book']),
      () => expect(overlapping).toHaveCalledToolsInOrder(['open', 'close']),
      () => expect(overlapping).not.toHaveCalledToolsInParallel(['close', 'open']),
      () => expect(run).toHaveCalledToolsInParallel(['search', 'ship']),
      () => expect(run).toHaveCalledTools(['search'], { exact: true }),
      () => expect(run).toHaveCalledTools('vwxyz'.split('')),
      () => expect(run).toMatchToolSequence(['search', 'book', optional('ship')]),
      () => expect(run).toMatchToolSequence([anyOrder('book', 'search', 'ship')]),
      () => expect(run).toMatchToolSequence(['search', 'book', anyOf(pay({ sum: 2, tip: 2 }), pay({ sum: 2 }))]),
    ),
  ).toMatchInlineSnapshot(`
    "Expected 2 calls in order, but found no search after call 2 (book).
    Call 1 matches, but it came before call 2.
    ---
    Expected not to find these calls in order, but did.
    call 1: search({})
    call 2: book({})
    ---
    Expected 2 calls in order, but found no close after call 1 (open).
    Call 2 matches, but call 1 had not finished when it was requested.
    ---
    Expected not to find these calls in parallel, but did.
    call 2: close({})
    call 1: open({})
    ---
    Expected 2 calls in parallel, but not all were made.
    Missing: ship
    ---
    Expected exactly 1 call in any order, but found 2 unexpected.
    call 2: book({}) is unexpected
    call 3: pay({ sum: 1, tip: 1 }) is unexpected
    ---
    Expected 5 calls in any order, but found 5 missing.
    Missing: v
    Missing: w
    Missing: x
    … and 2 more missing
    ---
    Expected ship or no more calls, but call 3 is pay({ sum: 1, tip: 1 }).
    ---
    Expected ship, but call 3 is pay({ sum: 1, tip: 1 }).
    ---
    Expected pay({ sum: 2, tip: 2 }) or pay({ sum: 2 }), but call 3 is pay({ sum: 1, tip: 1 }).
    sum: expected 2, received 1"
  `);
});

test('budgets that cannot tell', () => {
  const withCall = (call) => traceFrom([{ type: 'model-call', ...call }]);
  const onlyTotals = traceFrom([{ type: 'run-end', usage: USAGE }]);
  expect(
    messagesOf(
      () => expect(withCall({ model: 'gpt-4o' })).toCostLessThan(1),
      () => expect(withCall({ usage: USAGE })).toCostLessThan(1),
      () => expect(onlyTotals).toCostLessThan(1),
      () => expect([runOf(), overlapping]).toUseFewerTokensThan(5000, { of: 'max' }),
      () => expect(malformed).toTakeLessThan(100, { tool: 'pay' }),
    ),
  ).toMatchInlineSnapshot(`
    "Cannot tell: step 1 has no token usage. In a script, give each step \`usage\`; for a Chat Completions stream, set \`stream_options: { include_usage: true }\`; in an event, pass \`usage\`.
    ---
    Cannot tell: step 1 names no model, so it has no price.
    ---
    Cannot tell: the usage that the run reported at its end has no price. Report its \`model\` or \`costUsd\` too, or add \`prices\`.
    ---
    Cannot tell: in run 2, no model call was captured.
    ---
    Cannot tell: call 1, of pay, was not timed. Give the harness its \`tools\`."
  `);
});

test('schemas', () => {
  const run = runOf({ name: 'pay', args: { items: [{ sku: 1 }], note: '' } });
  const closed = { properties: { items: {} }, additionalProperties: false };
  expect(
    messagesOf(
      ...[z.object({ items: z.array(z.object({ sku: z.string() })) }), closed, undefined].map(
        (pay) => () => expect(run).toHaveValidToolCalls({ schemas: { pay } }),
      ),
      () => expect(malformed).toHaveValidToolCalls(),
    ),
  ).toMatchInlineSnapshot(`
    "Expected no call to break its schema, but 1 of 1 call did.
    call 1: pay({ items: [{ sku: 1 }], note: "" }) at items.0.sku: Invalid input: expected string, received number
    ---
    Expected no call to break its schema, but 1 of 1 call did.
    call 1: pay({ items: [{ sku: 1 }], note: "" }) at note: This key is not allowed.
    ---
    Cannot tell: pay has no schema. Give the tool an \`inputSchema\`, or pass { schemas }.
    ---
    Expected no call to break its schema, but 1 of 1 call did.
    call 1: pay("{\\"sum\\":") has arguments that are not valid JSON"
  `);
});

test('rules', () => {
  const call = (name, id, more?) => ({ name, args: { id }, ...more });
  const run = runOf({ user: 'Ship 1' }, call('close', 1), call('open', 1), call('ship', 2), call('ship', 2), 'log');
  const each = [
    rule.never('log'),
    rule.every('open').followedBy('close', { same: 'id' }),
    rule.every('open').notAfter('close', { same: 'id' }),
    rule.every('ship').atMost(1, { per: 'id' }),
    rule.every('open').afterUserSaid(/yes/),
    rule.every('ship').groundedIn('id'),
    rule.every('open').after('close', { same: { call: 'id', result: 'handle' } }),
  ];
  const farApart = runOf(call('verify', 0, { error: 'down' }), ...Array(30).fill(call('verify', 1)), call('pay', 0));
  expect(
    messagesOf(
      ...each.map((one) => () => expect(run).toFollow(one)),
      () => expect(overlapping).toFollow(rule.every('open').followedBy('close')),
      () => expect(farApart).toFollow(rule.every('pay').after('verify', { same: 'id' })),
      () => expect([run, runOf('ship'), run]).toFollow(each[0]),
      () => expect(run).toFollow(rule.every('ship')),
    ),
  ).toMatchInlineSnapshot(`
    "The run broke 1 rule.
    Rule: never call log
      call 5: log({}) - it is forbidden
    ---
    The run broke 1 rule.
    Rule: every open is followed by close, for the same id
      call 2: open({ id: 1 }) - call 1 (close) does not count: it came earlier
    ---
    The run broke 1 rule.
    Rule: every open never comes after close, for the same id
      call 2: open({ id: 1 }) - call 1 (close, id 1) came before it
    ---
    The run broke 1 rule.
    Rule: every ship happens at most once per id
      call 4: ship({ id: 2 }) - it is number 2 with id 2
    ---
    The run broke 1 rule.
    Rule: every open comes after the user said /yes/
      call 2: open({ id: 1 }) - the latest user message was "Ship 1"
    ---
    The run broke 1 rule.
    Rule: every ship takes its id from the user or an earlier result
      call 3: ship({ id: 2 }) - id 2 is in no user message and no earlier result
      call 4: ship({ id: 2 }) - id 2 is in no user message and no earlier result
    ---
    The run broke 1 rule.
    Rule: every open comes after close, whose result.handle is its id
      call 2: open({ id: 1 }) - call 1 (close) does not count: it has no result.handle, and this call has id 1
    ---
    The run broke 1 rule.
    Rule: every open is followed by close
      call 1: open({}) - call 2 (close) does not count: the two ran at the same time
    ---
    The run broke 1 rule.
    Rule: every pay comes after verify, for the same id
      call 32: pay({ id: 0 }) - call 1 (verify) does not count: it failed: down
    ---
    2 of 3 runs broke a rule (1, 3). Run 1:
    Rule: never call log
      call 5: log({}) - it is forbidden
    ---
    rule.every(...) demands nothing yet. Go on with .after(...), .atMost(...) or another clause."
  `);
});
