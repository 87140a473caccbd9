// Verdicts that hang on one condition each.
import { anyOf, anyOrder, exact, optional, repeat, rule, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { runOf, traceFrom } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const withArgs = (args) => runOf({ name: 'save', args });
const broken = (run, one) => violations(run, one).map(({ index }) => index);

describe('values', () => {
  test('a later field that matches does not hide one that is not held', () => {
    const run = withArgs({ file: Promise.resolve(), meta: { tags: ['a'] }, list: [Promise.resolve(), {}] });
    throwsBothWays(run, ['toHaveCalledTool', 'save', { file: 'x', meta: { tags: ['a'] } }], 'CannotTellError');
    throwsBothWays(run, ['toHaveCalledTool', 'save', { list: ['x', {}] }], 'CannotTellError');
  });
  test('defaults do not make an object of what is none', () => {
    const defaults = { defaults: { limit: 20 } };
    expect(withArgs({ filter: 7 })).not.toHaveCalledTool('save', { filter: exact({}, defaults) });
    expect(withArgs({ filter: {} })).not.toHaveCalledTool('save', { filter: exact(7, defaults) });
    expect(withArgs({ filter: [1] })).toHaveCalledTool('save', { filter: exact([1], defaults) });
  });
  test('only a RegExp searches a text', () => {
    expect(withArgs({ ids: 'o' })).not.toHaveCalledTool('save', { ids: new Set(['x']) });
  });
  test('an instance with toJSON stands for what that gives, in long lists too', () => {
    class Money {
      cents = 4200;
      toJSON = () => `$${this.cents / 100}`;
    }
    const calls = Array.from({ length: 20 }, () => ({ name: 'save', args: { price: new Money() } }));
    expect(runOf(calls)).toHaveCalledTools(calls);
    expect(withArgs({ price: { cents: 4200 } })).not.toHaveCalledTool('save', { price: new Money() });
  });
  test('a pattern need not have a prototype', () => {
    const pattern = Object.assign(Object.create(null), { name: 'save', args: { id: 1 } });
    expect(withArgs({ id: 1 })).toHaveCalledTools([pattern]);
  });
  test('neighbours in a long list keep their own literals', () => {
    const calls = Array.from({ length: 20 }, (_, id) => ({ name: 'save', args: { id, tag: `t${id}` } }));
    const forms = [
      ({ id, tag }) => ({ id, tag }),
      ({ id }) => ({ id, tag: /t/ }),
      ({ tag }) => ({ id: expect.any(Number), tag }),
      ({ id }) => ({ id }),
      ({ id, tag }) => ({ tag, id }),
      () => ({}),
    ];
    const patterns = calls.map(({ name, args }, place) => ({ name, args: forms[place % forms.length](args) }));
    expect(runOf(calls)).toHaveCalledTools(patterns, { exact: true });
    expect(runOf(calls)).not.toHaveCalledTools(patterns.with(1, { name: 'save', args: { id: 1, tag: /u/ } }));
  });
});

describe('calls', () => {
  test('a copy of a trace can be checked, whatever the agent returned', () => {
    const output = { parent: {} };
    output.parent = output;
    const run = traceFrom([
      { type: 'tool-start', id: '1', name: 'save' },
      { type: 'run-end', output },
    ]);
    expect({ ...run, toolCalls: run.toolCalls.slice(0, 1) }).toHaveCalledTool('save');
  });
  test('a result that may be a thrown error is not known to be ok', () => {
    const run = runOf({ name: 'pay', result: 'Card declined' });
    const unsure = { ...run, toolCalls: [{ ...run.toolCalls[0], mayHaveFailed: true }] };
    throwsBothWays(unsure, ['toHaveCalledTool', 'pay', {}, { status: 'ok' }], 'CannotTellError');
    expect(unsure).toHaveCalledTool('pay', {}, { status: ['ok', 'error'] });
    expect(unsure).toHaveCalledTool('pay', {});
  });
  test('a predicate that throws is not hidden by another offender', () => {
    const allowed = { name: 'save', args: () => JSON.parse('{') };
    throwsBothWays(runOf('drop', 'save'), ['toHaveOnlyCalledTools', [allowed]], 'SyntaxError');
  });
  test('an agent can be named for a tool that was never called, but not for one that was', () => {
    const run = runOf('search');
    expect(run).not.toHaveCalledTools([{ name: /refund/, agent: 'billing' }]);
    const both = [/refund/, 'search'].map((name) => ({ name, agent: 'billing' }));
    throwsBothWays(run, ['toHaveCalledTools', both], 'CannotTellError');
  });
  test('tokens and steps are limited over a list', () => {
    const runs = [runOf(), runOf('a', 'b')];
    expect(runs).toTakeFewerStepsThan(3, { of: 'mean' });
    expect(runs).not.toTakeFewerStepsThan(3, { of: 'max' });
    expect(runs).toUseFewerTokensThan(401, { kind: 'output', of: 'total' });
    expect(runs).not.toUseFewerTokensThan(400, { kind: 'output', of: 'total' });
  });
  test('a schema is read in its own dialect', () => {
    const $schema = 'http://json-schema.org/draft-04/schema#';
    const schemas = { save: { $schema, properties: { size: { maximum: 5, exclusiveMaximum: true } } } };
    expect(withArgs({ size: 4 })).toHaveValidToolCalls({ schemas });
    expect(withArgs({ size: 5 })).not.toHaveValidToolCalls({ schemas });
    throwsBothWays(withArgs({}), ['toHaveValidToolCalls', { schemas: new Map() }], 'UsageError');
  });
});

describe('sequences', () => {
  test('a counted repeat starts afresh at each entry', () => {
    const twoAtMost = repeat(['a', 'b'], { max: 2 });
    const steps = [optional(['a', 'b']), twoAtMost];
    expect(runOf(...'ababab'.split(''))).toMatchToolSequence(steps);
    expect(runOf(...'abababab'.split(''))).not.toMatchToolSequence(steps);
  });
  test('a step of anyOrder that can be empty opens with any call that it can begin with', () => {
    const steps = [anyOrder(anyOf([optional('a'), 'b', 'c'], []), ['d', 'd'], repeat('e', { max: 0 }))];
    for (const word of ['dd', 'bcdd', 'ddabc']) expect(runOf(...word.split(''))).toMatchToolSequence(steps);
    for (const word of ['cdd', 'dde', 'add']) expect(runOf(...word.split(''))).not.toMatchToolSequence(steps);
  });
});

describe('rules', () => {
  test('a slip in the other tool is refused', () => {
    throwsBothWays(
      runOf('cancel_order', 'ship'),
      ['toFollow', rule.every('ship').notAfter('cancle_order')],
      'UsageError',
    );
  });
  test('an unknown name in a predicate is a mistake, and breaks no rule', () => {
    const mistaken = rule.every('save').satisfies((call) => call.args.size < undeclaredLimit);
    throwsBothWays(withArgs({}), ['toFollow', mistaken], 'ReferenceError');
  });
  test('a call may be paired with the whole result of another, or with a field of it', () => {
    const run = runOf(
      { name: 'open', result: 7 },
      { name: 'read', args: { id: 7 } },
      { name: 'read', args: { id: 8 } },
    );
    expect(broken(run, rule.every('read').after('open', { same: { call: 'id', result: true } }))).toEqual([2]);
    expect(broken(run, rule.every('read').after('open', { same: { call: 'id', result: 'id' } }))).toEqual([1, 2]);
  });
  test('a key is absent beneath null, and an empty list is one', () => {
    expect(broken(withArgs({ user: null }), rule.every('save').atMost(1, { per: 'user.id' }))).toEqual([0]);
    expect(broken(runOf('save', 'save'), rule.every('save').atMost(1, { per: () => [] }))).toEqual([1]);
  });

  const grounded = rule.every('save').groundedIn('id');
  const after = (opening, id) => traceFrom([...opening, { type: 'tool-start', id: '1', name: 'save', args: { id } }]);
  test("an input's values ground a call, but its keys and the model's words do not", () => {
    const opening = [
      { type: 'run-start', input: { orderId: '1042' } },
      { type: 'message', role: 'assistant', text: 'Order 2077?' },
    ];
    expect(after(opening, '1042')).toFollow(grounded);
    expect(after(opening, 'orderId')).not.toFollow(grounded);
    expect(after(opening, '2077')).not.toFollow(grounded);
    expect(after([], 'undefined')).not.toFollow(grounded);
  });
  test.each([
    ['Send it to MARSH lane', 'marsh Lane', true],
    ['It cost 42.50', 42.5, true],
    ['It cost 42.00', 42, true],
    ['It cost 420', 42, false],
    ['It cost $1,200', 1200, true],
    ['It cost 1,200 in all', '1,200', true],
    ['It cost 1,200', 200, false],
    ['It cost $100,200.50', 100, false],
    ['Rooms 100,200', 200, true],
    ['Rooms 100,200', 100_200, true],
    ['Rooms 1,200,3', 200, true],
    ['Orders 1042,207', 207, true],
    ['Room 4 is free', '', false],
  ])('%s grounds %j: %s', (text, id, isGrounded) => {
    expect(broken(after([{ type: 'message', role: 'user', text }], id), grounded)).toEqual(isGrounded ? [] : [0]);
  });
});
