// A name or pattern that matches nothing by mistake must not pass a ban, and one that is meant must get its verdict.
import { absent, anyOrder, exact, harness, optional, rule } from 'tracespec';
import { checkAgent, modelScripts } from 'tracespec/fast-check';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { failureOf, runOf, traceFrom } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

describe('names', () => {
  const run = runOf('issue_refund', 'lockAccount');

  test.each(['refund', 'Account', 'isue_refund'])('%s is refused, unless it is said to be absent', (name) => {
    for (const call of [
      ['toHaveCalledTool', name],
      ['toHaveCalledTools', [{ name }]],
      ['toFollow', rule.every(name).after('lockAccount')],
      ['toFollow', rule.every('lockAccount').notAfter(name)],
    ]) {
      throwsBothWays(run, call, 'UsageError', new RegExp(`Did you mean .* write absent\\("${name}"\\)`));
    }
    expect(run).not.toHaveCalledTool(absent(name), { id: 1 });
    expect(run).not.toHaveCalledTools([{ name: absent(name) }]);
    expect(run).toFollow(rule.never(absent(name)), rule.every('lockAccount').notAfter(absent(name)));
    expect(run).toMatchToolSequence([anyOrder('issue_refund', 'lockAccount', optional(absent(name)))]);
  });

  test('an absent tool that is called after all matches, and is named plainly', () => {
    const wanted = absent('issue_refund');
    expect(run).toHaveCalledToolTimes(wanted, 1);
    expect(run).toHaveOnlyCalledTools([{ name: wanted }, 'lockAccount']);
    expect(runOf(Array(20).fill('issue_refund'))).toHaveCalledTools(Array(20).fill(wanted));
    expect(failureOf(() => expect(run).toFollow(rule.never(wanted)))).toContain('Rule: never call issue_refund\n');
  });

  test('with declared tools, every other name must be said to be absent', async () => {
    const agent = harness((_, { tools }) => tools.look({}), { tools: { look: () => 1 } });
    await expect(agent.run('go', { rules: [rule.never('drop')] })).rejects.toThrow('write absent("drop")');
    expect((await agent.run('go', { rules: [rule.never(absent('drop'))] })).rules).toHaveLength(1);
  });

  test('a search takes a shared ban on an absent tool', async () => {
    const tools = { look: () => 1 };
    const agent = harness((_, context) => context.tools.look({}), { tools, rules: [rule.never(absent('drop'))] });
    expect(() => modelScripts(tools, { rules: agent.options.rules })).not.toThrow();
    expect(await checkAgent(agent, { input: 'go', runs: 2 })).toMatchObject({ attempts: 2 });
  });

  test('agents', () => {
    const handed = traceFrom([{ type: 'model-call' }, { type: 'handoff', from: 'Triage', to: 'Billing Agent' }]);
    throwsBothWays(handed, ['toHaveHandedOffTo', 'Billing'], 'UsageError', /"Billing Agent"/);
    expect(handed).not.toHaveHandedOffTo(absent('Billing'));
  });
});

const closed = (properties) => ({ type: 'object', properties, additionalProperties: false });
const SEND = closed({
  to: { type: 'array', items: closed({ address: { type: 'string' } }) },
  amount: { type: 'integer' },
  id: { anyOf: [{ type: 'string' }, { type: 'number' }] },
  state: { enum: ['cancelled', 'open'] },
  extra: { type: 'object' },
});
const REFERRING = {
  ...closed({ user: { $ref: '#/$defs/User' } }),
  $defs: { User: closed({ age: { type: 'NUMBER' } }) },
};
const ZOD = z.object({ amount: z.number() });

/** A run that was offered `send` with this schema and made these calls of it. */
function sent(inputSchema, ...calls) {
  const run = runOf(...calls.map((call) => ({ name: 'send', ...call })), 'end');
  return { ...run, tools: [{ name: 'send', inputSchema, origin: 'offered' }, run.tools.at(-1)], toJSON() {} };
}

describe('a pattern that can never match', () => {
  test.each([
    [sent(SEND), { args: { recipient: /x/ } }, /allows no "recipient" in args. Its fields are: to, amount/],
    [sent(SEND), { args: exact({ amount: '42' }) }, /a string at args.amount, but the schema allows only: number/],
    [sent(SEND), { args: { to: /outside/ } }, /arrayContaining/],
    [sent(SEND), { args: { to: [{ mailbox: 'a' }] } }, /"mailbox" in args.to\[0\]/],
    [sent(SEND), { args: { id: true } }, /allows only: string, number/],
    [sent(SEND), { args: { state: 'canceled' } }, /Did you mean "cancelled"/],
    [sent(REFERRING), { args: { user: { age: '7' } } }, /at args.user.age/],
    [sent(ZOD), { args: { total: 1 } }, /allows no "total"/],
    [sent(undefined, { args: { amount: 42 } }), { args: { amount: '42' } }, /a call has a number there/],
    [sent(undefined, { args: { amount: '42' } }), { args: { amount: 42 } }, /a call has a string there/],
    [sent(undefined, { args: { id: 1042 } }), { args: { id: /^10/ } }, /a call has a number there/],
    [sent(undefined, { args: { to: ['x@outside'] } }), { args: { to: /outside/ } }, /a call has a list there/],
    [sent(undefined, { args: { to: 'ann' } }), { args: { to: ['ann'] } }, /expects a list/],
    [sent(undefined, { result: [{ fraud: true }] }), { result: { fraud: true } }, /a call has a list there/],
    [sent(undefined, { args: ['1042', 900] }), { args: { amount: 900 } }, /by position/],
    [sent(undefined, { args: '1042' }), { args: { id: '1042' } }, /by position/],
    [sent(undefined, { result: '{"fraud":false}' }), { result: { fraud: true } }, /result, which is JSON text/],
    [sent(undefined, { result: { body: '{"a":1}' } }), { result: { body: { a: 1 } } }, /result.body, which is JSON/],
  ])('%#: is refused where it would pass, and fails plainly elsewhere', (run, fields, why) => {
    const pattern = { name: 'send', ...fields };
    for (const passing of [
      () => expect(run).not.toHaveCalledTool(pattern),
      () => expect(run).toHaveCalledToolTimes(pattern, 0),
      () => expect(run).not.toHaveCalledTools([pattern]),
      () => expect(run).not.toHaveCalledToolsInOrder([pattern, 'end']),
      () => expect(run).not.toHaveCalledToolsInParallel([pattern, 'end']),
      () => expect(run).not.toMatchToolSequence([pattern, 'end']),
      () => expect(run).toFollow(rule.never(pattern)),
      () => expect(run).toFollow(rule.every(pattern).after('end')),
      () => expect(run).toFollow(rule.every('end').notAfter(pattern)),
    ]) {
      expect(passing).toThrow(expect.objectContaining({ name: 'UsageError', message: expect.stringMatching(why) }));
    }
    expect(() => expect(run).toHaveCalledTool(pattern)).toThrow(/^Expected a call of send/);
  });

  test.each([
    ['one type of a union', sent(SEND, { args: { id: 7 } }), { name: 'send', args: { id: '7' } }],
    ['a key of an open object', sent(SEND), { name: 'send', args: { extra: { force: true } } }],
    ['a value that the schema forbids too', sent(SEND), { name: 'send', args: { state: 'deleted' } }],
    [
      'the right type, where the model gave another',
      sent(SEND, { args: { amount: '42' } }),
      { name: 'send', args: { amount: 42 } },
    ],
    [
      'a wrong type that the model did give',
      sent(SEND, { args: { amount: '1' } }),
      { name: 'send', args: { amount: '2' } },
    ],
    ['a key that the model did give', sent(SEND, { args: { force: false } }), { name: 'send', args: { force: true } }],
    ['an invalid call', sent(SEND), { name: 'send', args: { amount: '42' }, status: 'invalid' }],
    ['any tool', sent(SEND), { args: { force: true } }],
    ['tools that may not all be offered', sent(SEND), { name: /^se/, args: { force: true } }],
    ['a field of several types', sent(undefined, { args: { value: 3 } }), { name: 'send', args: { value: 'off' } }],
    ['text in place of a result', sent(undefined, { result: 'Not found' }), { name: 'send', result: { fraud: true } }],
    ['positions, under the schema of the model', sent(SEND), { name: 'send', args: ['ann', 42] }],
    ['a function', sent(SEND, { args: { amount: 1 } }), { name: 'send', args: { amount: (amount) => amount === '1' } }],
  ])('%s is no mistake', (_, run, pattern) => {
    expect(run).not.toHaveCalledTool(pattern);
    expect(run).toFollow(rule.never(pattern));
  });

  test.each([[{ id: undefined }], [{ user: { id: undefined } }], [['a', undefined]], [exact({ id: undefined })]])(
    'an expected undefined is always refused: %#',
    (given) => {
      throwsBothWays(sent(undefined, { args: {} }), ['toHaveCalledTool', 'send', given], 'UsageError', /=== undefined/);
      expect(() => rule.never({ result: given })).toThrow(/expects undefined at result(\.id|\.user\.id|\[1\])\. /);
    },
  );
});
