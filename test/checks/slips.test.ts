// A misspelt name matches nothing, which must not pass for "never happened". A name that is meant must not be refused.
import { anyOf, anyOrder, exact, rule, scoreToolCalls, violations } from 'tracespec';
import { expect, test } from 'vitest';
import { runOf, traceFrom } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const args = { orderId: 7, customer: { email: 'a@example.com' }, lines: [{ quantity: 2 }] };
const run = runOf({ name: 'cancel', args, result: { cancelled: true } }, 'ship');

test.each([
  [{ name: 'cancel', args: { orderID: 7 } }, 'orderId'],
  [{ name: 'cancel', args: exact({ orderID: 7 }) }, 'orderId'],
  [{ name: /^can/, args: { orderID: 7 } }, 'orderId'],
  [{ args: { orderID: 7 } }, 'orderId'],
  [{ name: 'cancel', args: { customer: { emial: /a/ } } }, 'email'],
  [{ name: 'cancel', args: { lines: [{ quantiy: 2 }] } }, 'quantity'],
  [{ name: 'cancel', result: { canceled: true } }, 'cancelled'],
])('slip %# is refused wherever a pattern goes', (pattern, meant) => {
  for (const call of [
    ['toHaveCalledTool', pattern],
    ['toHaveCalledTools', [pattern]],
    ['toHaveCalledToolsInOrder', [pattern, 'ship']],
    ['toMatchToolSequence', [pattern, 'ship']],
    ['toFollow', rule.never(pattern)],
    ['toFollow', rule.every('ship').notAfter(pattern)],
  ]) {
    throwsBothWays(run, call, 'UsageError', new RegExp(`Did you mean "${meant}"`));
  }
  expect(() => scoreToolCalls(run, [pattern])).toThrow(/Did you mean/);
});

test('a slip inside a dotted key is refused', () => {
  throwsBothWays(run, ['toFollow', rule.every('cancel').groundedIn('customer.emial')], 'UsageError', /"email"/);
});

test("a tool's schema knows arguments that no call had", () => {
  const filter = { properties: { tag: {}, tags: {} } };
  const tools = [{ name: 'other' }, { name: 'find', inputSchema: { properties: { limit: {}, times: {}, filter } } }];
  const offered = traceFrom([
    { type: 'tools', tools },
    { type: 'tool-start', id: '1', name: 'find', args: { filter: { tag: 'a' } } },
  ]);
  expect(offered).not.toHaveCalledTool('find', { filter: { tags: ['a'] } });
  expect(offered).not.toHaveCalledTool('find', { times: 2 });
  throwsBothWays(offered, ['toHaveCalledTool', 'find', { limt: 1 }], 'UsageError', /"limit"/);
});

test("another tool's arguments, and a status of the user's own, are no slips", () => {
  expect(run).not.toHaveCalledTool('ship', { orderID: 7 });
  expect(run).not.toHaveCalledTool('cancel', { status: 'closed' });
  expect(run).not.toHaveCalledTool('update', { status: 'error' });
});

test('a list of allowed tools may hold two names that are alike', () => {
  expect(runOf('get_order')).toHaveOnlyCalledTools(['get_order', 'get_orders']);
  expect(runOf('get_order')).toHaveNoRepeatedToolCalls({ except: ['get_order', 'get_orders'] });
  expect(runOf('get_order')).toHaveValidToolCalls({ schemas: { get_order: {}, get_orders: {} } });
});

test('a tool that the model made up can be named', () => {
  const madeUp = traceFrom([
    { type: 'tools', tools: [{ name: 'refund' }] },
    { type: 'model-call', toolCalls: [{ id: '1', name: 'refunds' }] },
  ]);
  expect(madeUp).not.toFollow(rule.never('refunds'));
});

test('a slip is found behind many tools that the run does not know', () => {
  const rules = [...Array.from({ length: 200 }, (_, place) => `tool${place}`), 'cancle'].map((name) =>
    rule.never(name),
  );
  throwsBothWays(run, ['toFollow', rules], 'UsageError', /"cancel"/);
});

test('agents', () => {
  const handed = traceFrom([
    { type: 'handoff', from: 'Triage', to: 'Billing' },
    { type: 'tool-start', id: '1', name: 'transfer_to_Billing', agent: 'Triage' },
    { type: 'tool-end', id: '1' },
  ]);
  throwsBothWays(handed, ['toHaveHandedOffTo', 'Biling'], 'UsageError', /"Billing"/);
  throwsBothWays(handed, ['toFollow', rule.never({ agent: 'triage' })], 'UsageError', /"Triage"/);
  expect(handed).not.toHaveHandedOffTo('Triage');
  expect(handed).not.toHaveHandedOffTo(/Sales/);
  expect(runOf('search', { name: 'transfer_to_Sales', error: 'no' })).not.toHaveHandedOffTo('Sales');
  // No call of that tool was made, so it does not matter that the trace names no agents.
  expect(run).toFollow(rule.never({ name: 'purge', agent: 'Clerk' }));
});

test.each([
  () => rule.never({ nmae: 'a' }),
  () => rule.every(undefined),
  () => rule.every('a').after(undefined),
  () => rule.every('a').after('b', { same: { other: 'id' } }),
  () => rule.every('a').atMost(undefined),
  () => rule.every('a').atMost(1, { per: ['id', ''] }),
  () => rule.every('a').afterUserSaid('yes'),
  () => rule.every('a').groundedIn(undefined),
  () => rule.every('a').satisfies(true),
  () => rule.never('a').named(''),
  () => violations(run, []),
  () => scoreToolCalls(run, [{ nmae: 'a' }]),
  () => anyOf(),
  () => anyOrder(),
])('%s is refused', (misuse) => expect(misuse).toThrow(expect.objectContaining({ name: 'UsageError' })));
