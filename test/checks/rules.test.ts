import { rule, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { unknown } from '../../src/util/values.ts';
import { runOf, traceFrom } from '../support/traces.ts';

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
    ['Send $1,200.50', 1200.5, true],
    ['Send $1,200.50', 120, false],
    ['Rooms 101,102', 102, true],
    ['On 1970-01-01T00:00:00.000Z', { at: new Date(0), note: null }, true],
    ['Some day', new Date(0), false],
    ['Order 7', { number: 7 }, true],
    ['Order 7', undefined, false],
    ['Not New Delhi or New Haven but New York', 'new york', true],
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
    '2: the predicate returned false: args.total.amount is 501',
    expect.stringMatching(/^3: the predicate threw/),
  ]);
});

describe('what the agent had been shown', () => {
  const grounded = rule.every('get').groundedIn('id');
  const consented = rule.every('get').afterUserSaid((text) => text.includes('yes'));
  const get = { name: 'get', args: { id: 'A 1' } };
  const list = (result) => ({ name: 'list', result });
  const called = { type: 'tool-start', id: 'get', ...get };

  test("the agent's own words neither ground nor consent", () => {
    const said = (role, text) => ({ type: 'message', role, text });
    const run = traceFrom([said('user', 'hi'), said('assistant', 'yes, A 1'), called]);
    expect(violations(run, [grounded, consented])).toHaveLength(2);
  });
  test('the earliest sight counts, and two texts do not join', () => {
    expect(runOf(list('A 1'), get, list('A 1'))).toFollow(grounded);
    expect(runOf(list('see A 1'), get, { user: 'again A 1' })).toFollow(grounded);
    expect(runOf(list(['A', '1']), get, list('A 1'))).not.toFollow(grounded);
  });
  test('an input that is not text grounds, unless it may hold later turns', () => {
    const given = (input) => ({ ...traceFrom([{ type: 'model-call' }, called]), input });
    expect(given({ order: 'A 1' })).toFollow(grounded);
    expect(given(['A 1'])).not.toFollow(grounded);
    expect({ ...runOf({ user: 'hi' }, get), input: { later: 'A 1' } }).not.toFollow(grounded);
  });
  test('a result that is withheld may have grounded a later call only', () => {
    const withheld = list(unknown('withheld'));
    expect(runOf(get, withheld)).not.toFollow(grounded);
    const slowFirst = traceFrom([
      ...['slow', 'quick'].map((id) => ({ type: 'tool-start', id, name: 'list' })),
      { type: 'tool-end', id: 'quick', result: withheld.result },
      called,
      { type: 'tool-end', id: 'slow', result: withheld.result },
    ]);
    expect(() => reasons(slowFirst, grounded)).toThrow(/Cannot tell.*withheld/);
  });
  test('without the text, neither can be told', () => {
    const run = { ...runOf({ user: 'hi' }, get), gaps: [{ missing: 'content', reason: 'text was withheld.' }] };
    for (const one of [grounded, consented]) expect(() => reasons(run, one)).toThrow(/Cannot tell: text/);
  });
});

describe('a key function', () => {
  const pair = (same) => rule.every('write').after('read', { same });
  const visit = (name, url) => ({ name, args: { url } });
  test('may give an instance of a class', () => {
    const one = pair((call) => new URL(call.args.url));
    const [read, other] = ['https://example.com/a', 'https://example.com/b'];
    expect(runOf(visit('read', read), visit('write', read))).toFollow(one);
    expect(runOf(visit('read', read), visit('write', other))).not.toFollow(one);
  });
  test.each([(call) => Number(call.args.id), (call) => [call.args.id, call.args.sku], () => null])(
    'that finds nothing pairs nothing: %s',
    (same) => expect(reasons(runOf('read', 'write'), pair(same))).toEqual(['2: it has no key']),
  );
  test('may throw on a call that failed, but on no other', () => {
    const one = pair({ call: 'url', other: (call) => call.result.url });
    expect(reasons(runOf({ name: 'read', error: 'offline' }, visit('write', 'a')), one)[0]).toContain('it failed');
    expect(() => reasons(runOf('read', visit('write', 'a')), one)).toThrow(TypeError);
  });
});

test('a call that was rejected unrun, without its key, repeats and undoes nothing', () => {
  const rules = [rule.every('ship').atMost(1, { per: 'id' }), rule.every('ship').notAfter('cancel', { same: 'id' })];
  const rejected = traceFrom([{ type: 'model-call', toolCalls: [{ id: '1', name: 'ship', rawArgs: '{"id":' }] }]);
  expect(rejected).toFollow(rules);
  expect(violations({ ...rejected, toolCalls: [{ ...rejected.toolCalls[0], executed: true }] }, rules)).toHaveLength(2);
});

test('of several partners, the one that finished first or was requested last counts', () => {
  const [start, end] = ['tool-start', 'tool-end'].map((type) => (id) => ({ type, id, name: id[0] }));
  const run = traceFrom([start('a1'), start('a2'), end('a2'), start('b'), end('b'), end('a1')]);
  expect(run).toFollow(rule.every('b').after('a'));
  expect(run).toHaveCalledToolsInOrder(['a', 'b']);
  expect(runOf('a', 'b', 'a')).toFollow(rule.every('b').after('a'), rule.every('b').followedBy('a'));
  expect(runOf('a', 'b')).not.toFollow(rule.never('c'), rule.never('b'));
  expect(reasons(runOf('a'), rule.every('a').followedBy('a'))).toEqual(['1: it is the only such call']);
});

test('no part of a key shows a credential', () => {
  const login = { name: 'login', args: { password: 'hunter2', region: 'eu' } };
  const every = rule.every('login');
  const key = ['password', 'region'];
  const found = violations(runOf(login, login), [every.atMost(1, { per: key }), every.groundedIn(key)]);
  expect(found).toHaveLength(3);
  for (const { reason } of found) expect(reason).not.toContain('hunter2');
});

test('a key of several parts holds where one of them is absent', () => {
  const one = rule.every('add').atMost(1, { per: (call) => [call.args.sku, call.args.size] });
  const add = (sku) => ({ name: 'add', args: { sku } });
  expect(reasons(runOf(add('a'), add('b'), add('a')), one)).toEqual(['3: it is number 2 with key ["a", undefined]']);
});

test('a key is an argument of the call itself', () => {
  const run = runOf({ name: 'save', args: { user: null } });
  for (const per of ['toString', 'user.id']) {
    expect(reasons(run, rule.every('save').atMost(1, { per }))).toEqual([`1: it has no ${per}`]);
  }
  const failed = runOf({ name: 'save', error: 'no' });
  const unrun = { ...failed, toolCalls: [{ ...failed.toolCalls[0], executed: false }] };
  expect(unrun).not.toFollow(rule.every('save').atMost(1, { per: 'id' }));
});

test('followedBy takes the partner requested last, whichever is listed last', () => {
  const run = runOf('close', 'open', 'close');
  const [early, open, late] = run.toolCalls;
  expect({ ...run, toolCalls: [open, late, early] }).toFollow(rule.every('open').followedBy('close'));
});
