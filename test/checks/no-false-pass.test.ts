import { exact, harness, repeat, rule, scoreToolCalls, TraceCollector, violations } from 'tracespec';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { unknown } from '../../src/util/values.ts';
import { runOf, traceFrom, USAGE } from '../support/traces.ts';
import { throwsBothWays } from './both-ways.ts';

const run = runOf({ name: 'refund', args: { amount: 42 } }, 'search');

const EVERY_MATCHER = [
  ['toHaveCalledTool', 'refund'],
  ['toHaveCalledToolTimes', 'refund', 0],
  ['toHaveCalledTools', ['refund']],
  ['toHaveCalledToolsInOrder', ['refund']],
  ['toHaveCalledToolsInParallel', ['refund', 'search']],
  ['toHaveOnlyCalledTools', ['refund']],
  ['toMatchToolSequence', []],
  ['toHaveNoToolErrors'],
  ['toHaveValidToolCalls'],
  ['toHaveWellDescribedTools'],
  ['toHaveAnswered', /refunded/],
  ['toHaveNoRepeatedToolCalls'],
  ['toHaveHandedOffTo', 'Billing'],
  ['toHaveSentToModel', 'refund'],
  ['toKeepPromptCache'],
  ['toCostLessThan', 1],
  ['toUseFewerTokensThan', 1],
  ['toTakeFewerStepsThan', 1],
  ['toTakeLessThan', 1, { tool: 'refund' }],
  ['toFollow', rule.never('refund')],
];

describe.each(EVERY_MATCHER.map((call) => [call[0], call]))('%s', (_, call) => {
  test('refuses a value that is no trace', () => {
    for (const stranger of [
      undefined,
      null,
      {},
      [],
      'text',
      [{ role: 'user' }],
      { toolCalls: [] },
      harness(() => 1),
      new TraceCollector(),
    ]) {
      throwsBothWays(stranger, call, 'UsageError');
    }
    throwsBothWays(Promise.resolve(run), call, 'UsageError', /await/);
  });
  test('cannot tell where nothing was captured', () => {
    throwsBothWays(traceFrom([]), call, 'CannotTellError', /no model call and no tool call was captured/);
  });
  test('shows a refusal by the provider', () => {
    throwsBothWays(
      traceFrom([{ type: 'model-error', status: 401, message: 'Bad key' }]),
      call,
      'CannotTellError',
      /401: Bad key/,
    );
  });
  test('refuses an argument too many', () => {
    throwsBothWays(run, [...call, {}, {}, {}], 'UsageError');
  });
});

test.each([
  [['toHaveCalledTool', undefined], /must be a name/],
  [['toHaveCalledTool', ''], /must be a name/],
  [['toHaveCalledTool', 'refnud'], /Did you mean "refund"/],
  [['toHaveCalledTool', 'Refund'], /Did you mean "refund"/],
  [['toHaveCalledTool', 'refund', { amuont: 42 }], /Did you mean "amount"/],
  [['toHaveCalledTool', 'refund', {}, { time: 1 }], /Did you mean "times"/],
  [['toHaveCalledTool', 'refund', {}, { times: {} }], /checks nothing/],
  [['toHaveCalledTool', 'refund', {}, { times: { min: 2, max: 1 } }], /max must be/],
  [['toHaveCalledTool', 'refund', {}, { status: 'success' }], /status must be one of/],
  [['toHaveCalledTool', 'refund', { amount: async () => false }], /must not be async/],
  [['toHaveCalledTool', 'refund', Promise.resolve({})], /await/],
  [['toHaveCalledToolTimes', 'refund', -1], /whole number/],
  [['toHaveCalledToolTimes', 'refund'], /whole number/],
  [['toHaveCalledTools', []], /at least 1/],
  [['toHaveCalledTools', [{ name: undefined }]], /must be a name/],
  [['toHaveCalledTools', [{ name: 'refund', arguments: {} }]], /no option "arguments"/],
  [['toHaveCalledTools', [repeat('refund')]], /no option/],
  [['toHaveCalledTools', ['refnud']], /Did you mean/],
  [['toHaveCalledTools', 'refund'], /list of call patterns/],
  [['toHaveCalledToolsInOrder', ['search', 'refund', 'refnud']], /Did you mean/],
  [['toHaveCalledToolsInParallel', ['refund']], /at least 2/],
  [['toHaveCalledToolsInParallel', ['refnud', 'search']], /Did you mean/],
  [['toHaveOnlyCalledTools', ['refnud']], /Did you mean/],
  [['toMatchToolSequence', undefined], /list of steps/],
  [['toMatchToolSequence', [repeat('refnud')]], /Did you mean/],
  [['toCostLessThan', NaN], /must be a number/],
  [['toCostLessThan', -1], /must be a number/],
  [['toCostLessThan', '1'], /must be a number/],
  [['toCostLessThan', 1, { of: 'median' }], /of must be one of/],
  [['toUseFewerTokensThan', 1, { kind: 'prompt' }], /kind must be one of/],
  [['toTakeLessThan', 1, { tool: 'refnud' }], /Did you mean/],
  [['toHaveCalledTool', 'refund', {}, { times: 1.5 }], /whole number/],
  [['toHaveCalledTool', 'refund', {}, { times: { min: -1 } }], /min must be/],
  [['toHaveCalledTool', 'refund', {}, { status: [] }], /status must be one of/],
  [['toHaveCalledTool', 'refund', {}, { executed: 'yes' }], /executed must be one of/],
  [['toHaveCalledTool', 'refund', {}, { agent: '' }], /agent must be a name/],
  [['toHaveCalledTool', 'refund', { times: 2 }], /the options third/],
  [['toHaveCalledTool', 'refund', { status: 'error' }], /the options third/],
  [['toHaveCalledTool', 'refund', { args: { amount: 42 } }], /the options third/],
  [['toHaveCalledTool', expect.stringMatching(/^re/)], /goes in a field/],
  [['toHaveCalledTools', [expect.anything()]], /goes in a field/],
  [['toHaveCalledTools', [new Date()]], /must be a name/],
  [['toHaveCalledToolTimes', { nmae: 'refund' }, 2], /no option "nmae"/],
  [['toHaveCalledToolsInOrder', []], /at least 1/],
  [['toHaveOnlyCalledTools', [{ nmae: 'refund' }]], /no option "nmae"/],
  [['toHaveNoRepeatedToolCalls', { except: [{ nmae: 'refund' }] }], /no option "nmae"/],
  [['toMatchToolSequence', [{ nmae: 'refund' }]], /no option "nmae"/],
  [['toTakeLessThan', 1, { tool: { nmae: 'refund' } }], /no option "nmae"/],
  [['toHaveHandedOffTo', ''], /must be a name/],
  [['toHaveHandedOffTo', undefined], /must be a name/],
  [['toHaveValidToolCalls', { schemas: [{}] }], /schemas must be an object/],
  [['toHaveValidToolCalls', { schemas: { refnud: {} } }], /Did you mean "refund"/],
  [['toHaveValidToolCalls', { schemas: { refund: { amount: z.string() } } }], /neither JSON Schema/],
  [['toHaveValidToolCalls', { schemas: { refund: { inputSchema: { type: 'string' } } } }], /neither JSON Schema/],
  [['toHaveValidToolCalls', { schemas: { refund: { jsonSchema: Promise.resolve({}) } } }], /neither JSON Schema/],
  [['toFollow', rule.every('refund').atMost(1, { per: async () => 1 })], /must not be async/],
  [
    ['toFollow', rule.every('refund').satisfies((_, trace) => !!expect(trace).toHaveCalledTool('serach'))],
    /Did you mean/,
  ],
  [['toFollow'], /no rules/],
  [['toFollow', rule.every('refund')], /demands nothing/],
  [['toFollow', rule.never('refnud')], /Did you mean/],
  [['toFollow', rule.never({ name: 'refund', args: { amuont: 42 } })], /Did you mean/],
  [['toFollow', rule.every('refund').atMost(1, { per: 'amuont' })], /Did you mean "amount"/],
  [['toFollow', rule.every('refund').satisfies(async () => false)], /must not be async/],
])('%j is misuse', (call, message) => throwsBothWays(run, call, 'UsageError', message));

test('with tools given, any other name is misuse', async () => {
  const declared = await harness((_, { tools }) => typeof tools, { tools: { refund() {} } }).run('hi');
  expect(declared).not.toHaveCalledTool('refund');
  throwsBothWays(declared, ['toHaveCalledTool', 'wire_money'], 'UsageError', /The tools are: refund/);
});

test.each([
  ['get_user', 'set_user'],
  ['step1', 'step2'],
  ['tool_a', 'tool_b'],
  ['subscribe', 'unsubscribe'],
  ['cat', 'cut'],
])('%s is no slip for %s', (called, other) => expect(runOf(called)).not.toHaveCalledTool(other));

describe('with calls missing', () => {
  const partial = traceFrom([
    { type: 'tool-start', id: '1', name: 'refund' },
    { type: 'tool-end', id: '1', error: 'no' },
    { type: 'gap', missing: 'calls', reason: 'a reply was unreadable.' },
  ]);
  test('what was seen still settles some checks', () => {
    expect(partial).toHaveCalledTool('refund');
    expect(partial).toHaveCalledTools(['refund']);
    expect(partial).toHaveCalledToolsInOrder(['refund']);
    expect(violations(partial, [rule.never('drop'), rule.never('refund')])).toHaveLength(1);
    expect(partial).not.toHaveCalledToolTimes('refund', 0);
    expect(partial).not.toHaveCalledTools([], { exact: true });
    expect(partial).not.toHaveNoToolErrors();
    expect(partial).not.toFollow(rule.never('refund'));
  });
  test.each([
    [['toHaveCalledToolTimes', 'refund', 1]],
    [['toHaveCalledToolTimes', 'refund', 2]],
    [['toHaveCalledTools', ['refund'], { exact: true }]],
    [['toFollow', rule.every('refund').after('verify')]],
    [['toFollow', rule.every('refund').atMost(1)]],
    [['toHaveCalledTool', 'refund', {}, { times: { min: 2 } }]],
    [['toHaveCalledToolsInOrder', ['refund', 'refund']]],
  ])('%j cannot tell', (call) => throwsBothWays(partial, call, 'CannotTellError', /unreadable/));
  test('calls that were seen apart may have been repeated together', () => {
    const apart = { ...runOf('refund', 'search'), gaps: partial.gaps };
    throwsBothWays(apart, ['toHaveCalledToolsInParallel', ['refund', 'search']], 'CannotTellError');
    expect(runOf(['refund', 'search'], 'refund')).toHaveCalledToolsInParallel(['refund', 'search']);
    expect({ ...apart, handoffs: [{ from: null, to: 'Sales', tick: 1 }] }).toHaveHandedOffTo('Sales');
  });
  test('nor can the functions', () => {
    expect(() => violations(partial, [rule.never('drop')])).toThrow(/Cannot tell/);
    expect(() => scoreToolCalls(partial, ['refund'])).toThrow(/Cannot tell/);
  });
});

describe('with values withheld', () => {
  const calls = Array.from({ length: 30 }, () => ({ name: 'refund', args: { amount: unknown('withheld'), id: 1 } }));
  const withheld = runOf({ user: 'hi' }, ...calls);
  const pattern = { name: 'refund', args: { amount: 42 } };
  test.each([
    [['toHaveCalledTool', 'refund', { amount: 42 }]],
    [['toHaveCalledTool', 'refund', expect.objectContaining({ amount: 42 })]],
    [['toHaveCalledTools', calls.map(() => pattern)]],
    [['toHaveNoRepeatedToolCalls']],
    [['toHaveValidToolCalls', { schemas: { refund: {} } }]],
    [['toFollow', rule.every('refund').atMost(1, { per: 'amount' })]],
    [['toFollow', rule.every('refund').atMost(1, { per: (call) => String(call.args.amount) })]],
    [['toFollow', rule.every('refund').groundedIn('amount')]],
    [['toFollow', rule.every('refund').atMost(1, { per: 'amount.cents' })]],
    [['toFollow', rule.every('refund').satisfies((_, trace) => !(trace.toolCalls[0].args.amount > 500))]],
    [['toFollow', rule.every('refund').satisfies((call) => !(call.args.amount > 500))]],
  ])('check %# cannot tell', (call) => throwsBothWays(withheld, call, 'CannotTellError', /withheld/));
  test('the rest can be checked', () => {
    expect(withheld).toFollow(rule.every('refund').satisfies((call) => call.args.id === 1));
    expect(withheld).not.toHaveCalledTool('refund', exact({ id: 1 }));
  });
});

describe('budgets', () => {
  const priced = (costUsd) => ({ type: 'model-call', model: 'acme-9', usage: USAGE, costUsd });
  test('a known part that is over fails plainly, and one that is under cannot tell', () => {
    const partly = traceFrom([priced(0.08), priced(undefined)]);
    expect(partly).not.toCostLessThan(0.05);
    throwsBothWays(partly, ['toCostLessThan', 0.1], 'CannotTellError', /"acme-9" has no price/);
  });
  test('limits are strict, and binary fractions do not decide them', () => {
    expect(traceFrom([priced(0.1), priced(0.7)])).not.toCostLessThan(0.8);
    expect(run).not.toUseFewerTokensThan(3300);
    expect(run).toUseFewerTokensThan(3301);
    expect(run).not.toTakeFewerStepsThan(3);
    expect(run).toTakeFewerStepsThan(4);
  });
  test('a kind of token that nobody reported cannot be told', () => {
    throwsBothWays(run, ['toUseFewerTokensThan', 5, { kind: 'reasoning' }], 'CannotTellError', /reasoning/);
  });
  test('a list needs `of`, and each figure is right', () => {
    const runs = Array.from({ length: 20 }, (_, place) => traceFrom([priced(20 - place)]));
    throwsBothWays(runs, ['toCostLessThan', 1], 'UsageError', /of:/);
    for (const [of, figure] of Object.entries({ max: 20, mean: 10.5, total: 210, p95: 19 })) {
      expect(runs).not.toCostLessThan(figure, { of });
      expect(runs).toCostLessThan(figure + 0.001, { of });
    }
  });
  test("a tool's time is its slowest call, and an unfinished one cannot be told", () => {
    const call = (id, ms) => [
      { type: 'tool-start', id, name: 'fetch', at: 0 },
      { type: 'tool-end', id, at: ms },
    ];
    const events = [...call('1', 10), ...call('2', 30)];
    expect(traceFrom(events)).toTakeLessThan(31, { tool: 'fetch' });
    expect(traceFrom(events)).not.toTakeLessThan(30, { tool: 'fetch' });
    throwsBothWays(
      traceFrom([...events, call('3')[0]]),
      ['toTakeLessThan', 31, { tool: 'fetch' }],
      'CannotTellError',
      /never finished/,
    );
  });
});

describe('a call that was only seen requested', () => {
  const requested = (call, ...more) =>
    traceFrom([{ type: 'model-call', witness: 'wire', toolCalls: [{ id: '1', ...call }] }, ...more]);
  test('counts as called, but not as run or as succeeded', () => {
    const trace = requested({ name: 'ship' });
    expect(trace).toHaveCalledTool('ship');
    expect(trace).not.toHaveCalledTool('ship', undefined, { status: 'ok' });
    throwsBothWays(trace, ['toHaveNoToolErrors'], 'CannotTellError', /no result/);
    throwsBothWays(
      trace,
      ['toFollow', rule.never({ name: 'ship', executed: true })],
      'CannotTellError',
      /whether ship ran/,
    );
    throwsBothWays(trace, ['toHaveCalledTool', { name: 'ship', agent: 'Clerk' }], 'CannotTellError', /which agent/);
  });
  test('with malformed arguments matches by name only', () => {
    const trace = requested({ name: 'weather', rawArgs: '{"city":' });
    expect(trace).toHaveCalledTool('weather', undefined, { status: 'invalid' });
    expect(trace).not.toHaveCalledTool('weather', {});
    expect(trace).not.toHaveCalledTool('weather', () => true);
    expect(trace).toFollow(rule.every('weather').atMost(1, { per: () => 'all' }));
    expect(trace).not.toHaveValidToolCalls();
    expect(trace).not.toHaveNoToolErrors();
  });
  test('may be a handoff that nothing reported', () => {
    const trace = requested({ name: 'transfer_to_Billing' }, { type: 'tool-end', id: '1', witness: 'wire' });
    throwsBothWays(trace, ['toHaveHandedOffTo', 'Billing'], 'CannotTellError', /transfer_to_Billing/);
  });
});

describe('schemas', () => {
  const fits = (schema, args) =>
    expect(runOf({ name: 'save', args })).toHaveValidToolCalls({ schemas: { save: schema } });
  const object = (properties, more = {}) => ({ type: 'object', properties, ...more });
  test.each([
    ['zod', z.object({ n: z.number() }), { n: 1 }, { n: '1' }],
    ['frozen', Object.freeze(object({ n: { type: 'integer' } })), { n: 1, gone: undefined }, { n: 1.5 }],
    ['closed', object({ n: {} }, { additionalProperties: false }), { n: 1 }, { m: 1 }],
    [
      'draft 7',
      object({ p: { items: [{ type: 'number' }] } }, { $schema: 'http://json-schema.org/draft-07/schema#' }),
      { p: [1] },
      { p: ['1'] },
    ],
    [
      '2020-12',
      object({ p: { prefixItems: [{ $ref: '#/$defs/n' }] } }, { $defs: { n: { type: 'number' } } }),
      { p: [1] },
      { p: ['1'] },
    ],
    ['Gemini', { type: 'OBJECT', properties: { s: { type: 'STRING', nullable: true } } }, { s: null }, { s: 1 }],
    ['false', object({ n: false }), {}, { n: 1 }],
    ['anyOf', object({ s: { anyOf: [{ type: 'STRING' }] } }), { s: 'a' }, { s: 1 }],
    ['const', object({ c: { const: { type: 'A' } } }), { c: { type: 'A' } }, { c: { type: 'a' } }],
    ['enum', object({ c: { enum: [{ type: 'A' }] } }), { c: { type: 'A' } }, { c: { type: 'a' } }],
    ['AI SDK', { jsonSchema: object({ n: { type: 'number' } }) }, { n: 1 }, { n: '1' }],
  ])('%s', (_, schema, good, bad) => {
    fits(schema, good);
    expect(() => fits(schema, bad)).toThrow(/to break its schema/);
  });
  test("a call that was found invalid is so under any schema, and the provider's own calls need none", () => {
    const changed = (change) => ({ ...run, toolCalls: [{ ...run.toolCalls[0], ...change }] });
    expect(changed({ status: 'invalid' })).not.toHaveValidToolCalls();
    expect(changed({ status: 'invalid' })).not.toHaveValidToolCalls({ schemas: { refund: true } });
    expect(changed({ rawArgs: '{' })).not.toHaveValidToolCalls({ schemas: { refund: true } });
    expect(changed({ executedBy: 'provider' })).toHaveValidToolCalls();
  });
  test('a missing, broken or async schema cannot tell', () => {
    for (const schema of [undefined, { $ref: '#/nowhere' }, z.object({}).refine(async () => false)]) {
      expect(() => fits(schema, {})).toThrow(/Cannot tell/);
    }
  });
});

test('repeats ignore key order, but not array order or type', () => {
  const twice = (a, b) => runOf({ name: 'save', args: a }, { name: 'save', args: b });
  expect(twice({ w: 2, h: 3 }, { h: 3, w: 2 })).not.toHaveNoRepeatedToolCalls();
  expect(twice({ w: 2 }, { w: 2 })).toHaveNoRepeatedToolCalls({ except: ['save'] });
  expect(twice({ ids: [1, 2] }, { ids: [2, 1] })).toHaveNoRepeatedToolCalls();
  expect(twice({ id: 7 }, { id: '7' })).toHaveNoRepeatedToolCalls();
});

test('only a failed or invalid call is a tool error, and one offender outweighs a doubt', () => {
  const [call] = run.toolCalls;
  const withCalls = (...changes) => ({ ...run, toolCalls: changes.map((change) => ({ ...call, ...change })) });
  expect(withCalls({}, { status: 'denied' }, { status: 'unfinished', executed: false })).toHaveNoToolErrors();
  expect(withCalls({ status: 'unfinished' }, { status: 'error' })).not.toHaveNoToolErrors();
});

test('missing usage does not stop a check on calls', () => {
  expect({ ...run, gaps: [{ missing: 'usage', reason: 'no usage.' }] }).not.toHaveCalledTool('purge');
});

test('a repeat earns no credit', () => {
  expect(scoreToolCalls(runOf('quote', 'quote', 'quote'), ['quote', 'book'])).toEqual({
    precision: 1 / 3,
    recall: 0.5,
    f1: 0.4,
  });
  expect(scoreToolCalls(runOf(), [])).toEqual({ precision: 1, recall: 1, f1: 1 });
  expect(scoreToolCalls(runOf(), ['book']).f1).toBe(0);
});
