import { rule, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { runOf } from '../support/traces.ts';

const reasons = (run, one) => violations(run, [one]).map(({ index, reason }) => `${index + 1}: ${reason}`);

describe('never refund before verifying that same customer', () => {
  const verified = rule.every('refund').after({ name: 'verify', result: { verified: true } }, { same: 'customerId' });
  const verify = (customerId, ok = true) => ({ name: 'verify', args: { customerId }, result: { verified: ok } });
  const refund = (customerId) => ({ name: 'refund', args: { customerId } });
  const otherCustomer = 'call 1 (verify) does not count: it has customerId "c1", and this call has customerId "c2"';

  test('describes itself', () => {
    expect(String(verified)).toBe(
      'every refund comes after verify with result { verified: true }, for the same customerId',
    );
    expect(verified.named('identity first').description).toBe('identity first');
  });

  test.each([
    [[refund('c1'), verify('c1')], '1: call 2 (verify) does not count: it came later'],
    [[refund('c1'), verify('c1'), refund('c1')], '1: call 2 (verify) does not count: it came later'],
    [[verify('c1'), refund('c2')], `2: ${otherCustomer}`],
    [
      [verify('c1', false), refund('c1')],
      '2: call 1 (verify) does not count: result.verified: expected true, received false',
    ],
    [[[verify('c1'), refund('c1')]], '2: call 1 (verify) does not count: it was requested in the same model reply'],
    [[verify('c1'), refund('c1'), refund('c2')], `3: ${otherCustomer}`],
    [[{ ...verify('c1'), error: 'offline' }, refund('c1')], '2: call 1 (verify) does not count: it failed: offline'],
    [[{ ...verify('c1'), unfinished: true }, refund('c1')], '2: call 1 (verify) does not count: it never finished'],
    [[refund('c1')], '1: verify was never called'],
    [[verify(undefined), refund(undefined)], '2: it has no customerId'],
    [[verify(null), refund(null)], '2: it has no customerId'],
  ])('run %# breaks it', (steps, reason) => {
    expect(runOf(...steps)).not.toFollow(verified);
    expect(reasons(runOf(...steps), verified)).toEqual([reason]);
  });

  test('a correct run follows it, and so does one that declines', () => {
    expect([runOf(verify('c1'), refund('c1')), runOf(verify('c1', false))]).toFollow(verified);
  });

  test('a misspelt key is named', () => {
    const misspelt = rule.every('refund').after('verify', { same: 'custmerId' });
    expect(() => expect(runOf(verify('c1'), refund('c1'))).not.toFollow(misspelt)).toThrow(
      'refund has no argument "custmerId". Did you mean "customerId"?',
    );
  });
});

describe('same', () => {
  const found = { name: 'find', args: { user: { id: 'u1' } }, result: { id: 'u2' } };
  const write = (userId) => ({ name: 'write', args: { userId } });
  test.each([
    [{ call: 'userId', other: 'user.id' }, 'u1'],
    [{ call: 'userId', result: 'id' }, 'u2'],
    [{ call: (call) => ({ id: call.args.userId }), result: true }, 'u2'],
    [(call) => call.args.userId ?? call.result.id, 'u2'],
  ])('form %#', (same, fitting) => {
    const one = rule.every('write').after('find', { same });
    expect(violations(runOf(found, write('u1'), write('u2')), one).map(({ call }) => call.args.userId)).toEqual([
      fitting === 'u1' ? 'u2' : 'u1',
    ]);
  });
  test.each([[{ same: undefined }], [{ same: [] }], [{ same: { call: 'a' } }], [{ sane: 'a' }], ['customerId']])(
    '%j is refused',
    (options) => {
      expect(() => rule.every('a').after('b', options)).toThrow(expect.objectContaining({ name: 'UsageError' }));
    },
  );
});

test("the other call's own status replaces the need to end ok", () => {
  const run = runOf({ name: 'charge', error: 'declined' }, 'apologise');
  expect(run).toFollow(rule.every('apologise').after({ name: 'charge', status: 'error' }));
  expect(run).not.toFollow(rule.every('apologise').after('charge'));
});

test('notAfter counts a call that was requested first in the same reply', () => {
  const one = rule.every('ship').notAfter('cancel');
  expect(reasons(runOf(['cancel', 'ship']), one)).toEqual(['2: call 1 (cancel) was requested first, at the same time']);
  expect(runOf(['ship', 'cancel'])).toFollow(one);
});

test('afterUserSaid reads the latest user message only', () => {
  const one = rule.every(/^book/).afterUserSaid(/\byes\b/gi);
  const run = runOf('book', { user: 'Yes' }, 'book', 'book', { user: 'wait' }, 'book', { user: 'yes' });
  expect(reasons(run, one)).toEqual(['1: the user had said nothing yet', '4: the latest user message was "wait"']);
  expect(() => reasons(runOf('book'), one)).toThrow(/Cannot tell: the trace has no user message/);
});

describe('groundedIn', () => {
  const one = rule.every('get').groundedIn('id');
  const get = (id) => ({ name: 'get', args: { id } });
  test.each([
    ['Order #W1042, please.', 'w1042', true],
    ['Order 1042.', 1042, true],
    ['订单1042坏了', '1042', true],
    ['It cost $42.50', 42.5, true],
    ['mail a.b@example.com', 'a.b@example.com', true],
    ['both 7 and 8', ['7', '8'], true],
    ['both 7 and 8', ['7', '9'], false],
    ['Order 10420', '1042', false],
    ['It cost $42.50', 42, false],
    ['user kim_li_36', 'li_36', false],
    ['New Delhi, York', 'New York', false],
    ['anything', '', false],
  ])('%j grounds %j: %s', (user, id, grounded) => {
    expect(reasons(runOf({ user }, get(id)), one).length === 0).toBe(grounded);
  });
  test('a result counts if it came earlier and the call ended ok', () => {
    const list = { name: 'list', result: { orders: { A1: { note: 'replaces B2' } } } };
    expect(runOf(list, get('A1'), get('B2'))).toFollow(one);
    expect(runOf([list, get('A1')])).not.toFollow(one);
    expect(runOf([list, get('B2')])).not.toFollow(one);
    expect(reasons(runOf({ ...get('X9'), result: { error: 'No order X9' } }, get('X9')), one)).toHaveLength(2);
  });
});

test('satisfies passes on true only', () => {
  const cap = rule.every('refund').satisfies((call) => call.args.total.amount <= 500);
  const run = runOf(
    ...[{ amount: 500 }, { amount: 501 }, undefined].map((total) => ({ name: 'refund', args: { total } })),
  );
  expect(reasons(run, cap)).toEqual([
    '2: the predicate returned false',
    expect.stringMatching(/^3: the predicate threw/),
  ]);
});
