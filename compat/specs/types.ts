// Compiled and never run. Each `@ts-expect-error` marks a mistake that the compiler must catch.
import {
  absent,
  anyCall,
  anyOf,
  anyOrder,
  compare,
  evaluate,
  exact,
  harness,
  instrument,
  loadCases,
  loadTraces,
  logSink,
  optional,
  outcomes,
  passAtK,
  passHatK,
  repeat,
  rule,
  sessionSink,
  type ToolCall,
  type Trace,
  TraceCollector,
  toTrace,
  traceTools,
  violations,
} from 'tracespec';
import { expect } from './host.js';

interface Refund {
  orderId: string;
  amount: number;
  reason?: 'damaged' | 'late';
  items: { sku: string; tags: string[] }[];
}

const tools = {
  get_order: async (args: { orderId: string }) => ({ id: args.orderId, total: 42 }),
  refund: { description: 'Refund an order', inputSchema: {}, execute: (args: Refund) => ({ refunded: args.amount }) },
  ping: () => 'pong',
  add: (a: number, b: number) => a + b,
  ask_user: { description: 'Only declared' },
};
const agent = harness(async (input: string, { tools }) => (await tools.get_order({ orderId: input })).total, { tools });

declare const run: Awaited<ReturnType<typeof agent.run>>;
declare const runs: Awaited<ReturnType<typeof agent.trials>>;
declare const untyped: Trace;
declare function supportAgent(question: string): Promise<string>;

export async function names() {
  expect(run).toHaveCalledTool('get_order');
  expect(run).toHaveCalledTool(/^get_/, { orderId: '1' });
  expect(run).toHaveCalledTool({ name: expect.stringContaining('get'), status: ['ok', 'error'] });
  expect(run).toHaveCalledTools(['ping', 'ask_user', { name: 'add', args: [1, 2], result: 3 }, { executed: true }]);
  await expect(agent.run('1')).resolves.not.toHaveCalledTool('refund', { amount: 1 });
  expect(runs).toTakeLessThan(100, { tool: 'refund', of: 'p95' });
  expect(run).not.toHaveCalledTool(absent('drop'), { table: 'users' });
  expect(run).not.toHaveCalledTool({ name: absent('drop'), status: 'ok' });
  expect(run).toMatchToolSequence(['ping', optional(absent('drop')), { name: absent('wipe'), args: { all: true } }]);
  expect(run).toFollow(rule.never(absent('drop')));
  expect(run).toHaveCalledTool('refund', { amount: (amount) => expect(amount).toBeLessThan(50) });

  // @ts-expect-error
  expect(run).toHaveCalledTool('get_ordr');
  // @ts-expect-error
  expect(run).toHaveCalledTool({ name: 'get_ordr' });
  // @ts-expect-error
  expect(run).not.toHaveCalledTool('get_ordr');
  // @ts-expect-error
  await expect(agent.run('1')).resolves.toHaveCalledTool('get_ordr');
  // @ts-expect-error
  await expect(agent.tryRun('1')).resolves.not.toHaveCalledTool('get_ordr');
  // @ts-expect-error
  expect(runs.at(0)).toHaveCalledTool('get_ordr');
  // @ts-expect-error
  expect(await agent.conversation().send('1')).toHaveCalledTool('get_ordr');
  // @ts-expect-error
  expect(run).toHaveCalledToolTimes('get_ordr', 1);
  // @ts-expect-error
  expect(run).toHaveCalledTools(['get_ordr']);
  // @ts-expect-error
  expect(run).toHaveCalledToolsInOrder(['refund', 'get_ordr']);
  // @ts-expect-error
  expect(run).toHaveCalledToolsInParallel(['refund', { name: 'get_ordr' }]);
  // @ts-expect-error
  expect(run).toHaveOnlyCalledTools(['get_ordr']);
  // @ts-expect-error
  expect(run).toHaveNoRepeatedToolCalls({ except: ['get_ordr'] });
  // @ts-expect-error
  expect(runs).toTakeLessThan(100, { tool: 'get_ordr', of: 'max' });
  // @ts-expect-error
  expect(runs).toPassAtRate(0.9, (one) => expect(one).toHaveCalledTool('get_ordr'));
  // @ts-expect-error
  await expect(agent).toPassReliably('1', (one) => expect(one).toHaveCalledTool('get_ordr'));
}

export function values() {
  expect(run).toHaveCalledTool('refund', { reason: 'late', items: [{ tags: ['a'] }] }, { result: { refunded: 1 } });
  expect(run).toHaveCalledTool('refund', { orderId: /^10/, amount: (amount) => amount.toFixed() === '42' });
  expect(run).toHaveCalledTool('refund', (args) => args.items.length > 0, { times: { min: 1 } });
  expect(run).toHaveCalledTool('refund', expect.objectContaining({ amount: 42 }));
  expect(run).toHaveCalledTool('refund', { amount: expect.any(Number), items: expect.arrayContaining([]) });
  expect(run).toHaveCalledTool('refund', { items: [{ tags: [expect.any(String), /a/, (tag) => tag.endsWith('a')] }] });
  expect(run).toHaveCalledTool(
    'refund',
    exact({ orderId: '1', amount: expect.anything() }, { defaults: { items: [] } }),
  );
  expect(run).toHaveCalledTool('refund', exact({ orderId: (id) => id.startsWith('1'), amount: (n) => n > 1 }));
  expect(run).toHaveCalledTool('refund', {
    items: [exact({ sku: (sku: string) => sku.startsWith('a'), tags: [/a/] })],
  });
  expect(untyped).toHaveCalledTool('refund', exact({ amount: (n) => n > 1 }));
  expect(run).toHaveCalledTools([
    { name: 'refund', args: { amount: (amount) => amount > 1 }, result: expect.anything() },
  ]);

  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { amount: '42' });
  // @ts-expect-error
  expect(run).not.toHaveCalledTool('refund', { orderId: '1', amont: 42 });
  // @ts-expect-error
  expect(run).toHaveCalledTool('get_order', { amount: 42 });
  // @ts-expect-error
  expect(run).toHaveCalledTool({ name: 'get_order' }, { amount: 42 });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { reason: 'bored' });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { amount: /42/ });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { amount: { value: 42 } });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { items: [{ tags: [1] }] });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', { amount: (amount: string) => amount === '42' });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', exact({ amount: '42' }));
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', {}, { result: { refunded: 'all' } });
  // @ts-expect-error
  expect(run).toHaveCalledTool('refund', {}, { status: 'failed' });
  // @ts-expect-error
  expect(run).toHaveCalledToolTimes({ name: 'refund', args: { amount: '42' } }, 1);
  // @ts-expect-error
  expect(run).toHaveCalledToolsInOrder([{ name: 'refund', args: { orderId: '1', amont: 42 } }]);
  // @ts-expect-error
  expect(run).toCostLessThan('0.02');
  // @ts-expect-error
  expect(runs).toUseFewerTokensThan(100, { of: 'median' });
}

export function sequences() {
  const lookups = repeat(anyOf('get_order', ['ping', [{ name: 'refund', args: { amount: 1 } }]]), { min: 1 });
  expect(run).toMatchToolSequence([lookups, optional(/^re/), anyOrder('ping', 'add'), repeat(anyCall), [['ping']]]);
  expect(run).toMatchToolSequence([optional(anyOf({ name: 'refund', args: { orderId: (id) => id.startsWith('1') } }))]);
  expect(run).toMatchToolSequence([repeat({ name: 'refund', args: exact({ amount: expect.any(Number) }) })]);
  expect(untyped).toMatchToolSequence([lookups, anyOf('a', repeat({ name: 'b', args: { n: (n) => n > 1 } }))]);

  // @ts-expect-error
  expect(run).toMatchToolSequence([['get_ordr']]);
  // @ts-expect-error
  expect(run).toMatchToolSequence([anyOf('ping', 'get_ordr')]);
  // @ts-expect-error
  expect(run).not.toMatchToolSequence([repeat(anyOrder('ping', [[optional('get_ordr')]]))]);
  // @ts-expect-error
  expect(run).toMatchToolSequence([optional({ name: 'refund', args: { amount: '42' } })]);
  // @ts-expect-error
  expect(run).toMatchToolSequence([anyOrder({ name: 'refund', args: { orderId: '1', amont: 42 } })]);
  const misspelt = repeat(anyOf('ping', [['get_ordr']]));
  // @ts-expect-error
  expect(run).toMatchToolSequence([misspelt]);
}

export async function withoutTypes(name: string, args: unknown, refund: Refund) {
  expect(untyped).toHaveCalledTool(name, args, { result: args });
  expect(untyped).toHaveCalledTool('any name', refund);
  expect(untyped).toHaveCalledTool('a', { n: (n) => n > 1, list: [{ to: (to: string) => to.endsWith('.org') }] });
  expect(untyped).toHaveCalledTools([
    { name: expect.any(String), args: exact({ id: /1/ }) },
    { name, args },
  ]);
  expect(await harness(supportAgent).run('Hello')).toHaveCalledTool('any name', { id: 1 });

  const found: Record<string, (args: unknown) => unknown> = {};
  expect(await harness(supportAgent, { tools: found }).run('Hello')).toHaveCalledTools([name, { name, args }]);
}

export async function harnesses() {
  const total: number = run.output;
  // @ts-expect-error
  await agent.run(total);

  const full = harness(
    async (input, { tools, record, signal, history }) => {
      record({ type: 'tool-start', id: '1', name: 'a', args: { input } });
      record({ type: 'tool-end', id: '1', result: history.length });
      record({ type: 'model-call', model: 'gpt-4o', usage: { inputTokens: 1, outputTokens: 1 }, costUsd: 0.1 });
      record({ type: 'message', role: 'user', text: 'yes' });
      record({ type: 'run-end', output: signal.aborted });
      return tools.refund.execute({ orderId: '1', amount: 1, items: [] });
    },
    {
      tools: traceTools(tools),
      prices: (model, usage) => (model === 'own' ? usage.inputTokens : null),
      isToolError: (result) => result === null,
      metadata: { userId: 'u1', team: 'support' },
      limits: { costUsd: 1, toolCalls: 10, modelCalls: 10, ms: 1000 },
      script: [{ toolCalls: [{ name: 'ping', args: {} }] }, { text: 'Done' }],
      stubs: { ping: 'pong', add: () => 3, get_order: outcomes(new Error('down'), { id: '1', total: 1 }) },
      faults: [{ tool: 'refund', call: 1, kind: 'lost-reply' }],
    },
  );
  const refunded: number = (await full.run('Hello', { prices: { own: { input: 1, output: 2 } } })).output.refunded;
  const chat = full.conversation();
  await chat.send('Hello');
  // @ts-expect-error
  expect(chat.trace()).toHaveCalledTool('get_ordr');

  const collector = new TraceCollector();
  collector.onEvent({ type: 'run-end' });
  expect(collector.trace()).toHaveCalledTools(collector.observedToolNames());
  expect([...(await loadTraces('runs.jsonl')), toTrace([])]).toHaveNoNovelToolSequences(runs);

  const options = { passed: (one: Trace) => one.status === 'completed', by: (one: Trace) => one.input };
  const live: typeof supportAgent = instrument(supportAgent, { sinks: [logSink(console), sessionSink('runs.jsonl')] });
  return [refunded, passHatK(runs, 2, options), passAtK(runs, 2, options), live];
}

interface Toolbox {
  search(args: { query: string }): Promise<string[]>;
  save: { execute: (args: { text: string }) => void };
}

export async function toolsOfAnInterface(toolbox: Toolbox) {
  const searching = harness((query: string, { tools }) => tools.search({ query }), { tools: traceTools(toolbox) });
  const found = await searching.run('a');
  expect(found).toHaveCalledTool('search', { query: 'a' }, { result: [/a/] });
  // @ts-expect-error
  expect(found).toHaveCalledTool('save', { query: 'a' });
  // @ts-expect-error
  harness(supportAgent, { tools: { search: 42 } });
}

export function rules() {
  const all = [
    rule.never('delete_account'),
    rule.never({ name: expect.stringMatching(/^pay/), args: { amount: (amount) => amount > 500 } }),
    rule.every('issue_refund').after({ name: 'verify_identity', result: { verified: true } }, { same: 'customerId' }),
    rule.every('open_file').followedBy('close_file', { same: (call) => call.args.path }),
    rule.every('ship').notAfter('cancel_order', { same: ['orderId', 'shop'] }),
    rule.every({ name: 'charge', executed: true }).atMost(1, { per: 'orderId' }),
    rule.every('mail').atMost(1, { per: (call: ToolCall<{ to: string }>) => call.args.to.toLowerCase() }),
    rule.every(/^(book|cancel)_/).afterUserSaid(/\byes\b/i),
    rule.every('get_order').groundedIn('orderId'),
    rule
      .every('issue_refund')
      .satisfies((call, trace) => call.args.amount <= 500 && !trace.error)
      .named('refund cap'),
    rule.every('mail').satisfies<{ to: string }>((call) => call.args.to.endsWith('.org')),
  ];
  expect(run).toFollow(...all);
  expect(runs).toFollow(all);
  // @ts-expect-error
  expect(run).toFollow(rule.every('ship'));
  return violations(run, all);
}

export function rulesOnValues() {
  const shop = {
    get_order: async ({ id }: { id: string }) => ({ id, total: 42 }),
    refund: { execute: async ({ id }: { id: string; amount: number }) => id },
  };
  const typed = rule.for(shop);
  // @ts-expect-error
  typed.never('refnud');
  // @ts-expect-error
  typed.every('refund').sumAtMost('amuont', 500);
  // @ts-expect-error
  typed.every('refund').after('get_order', { same: 'amount' });
  // @ts-expect-error
  typed.every('refund').after('get_order', { where: (refund, order) => refund.args.amount <= order.result.sum });
  // @ts-expect-error
  typed.every({ name: 'refund' }).satisfies((call) => call.args.id <= 500);
  // @ts-expect-error
  typed.every('refund').groundedIn('id', { from: ['usr'] });
  return [
    rule.every('refund').after('get_order', { where: (refund, order) => refund.args.amount <= order.result.total }),
    rule.every('refund').satisfies((call) => call.args.amount * 2 <= 500),
    typed.every('refund').after({ name: 'get_order', result: { total: (total) => total > 0 } }, { same: 'id' }),
    typed.every('refund').after('get_order', { where: (refund, order) => refund.args.amount <= order.result.total }),
    typed.every('refund').sumAtMost((call) => call.args.amount * 100, 500, { per: 'id' }),
    typed.every(/^re/).groundedIn('id', { from: ['user', 'get_order'] }),
    rule.for<typeof shop>().every('refund').takesNothingFrom(['get_order'], { in: 'id' }).reportOnly(),
  ];
}

const withDefault = async (question: string, model = 'gpt-4o') => question + model;
export async function overridesAndOwnParameters(toolbox: Toolbox) {
  // @ts-expect-error: a second parameter is for the context
  harness(withDefault);
  const agent = harness((question: string) => withDefault(question));
  const answer: string = (await agent.run('a', { tools: toolbox })).output;
  await agent.trials('a', 2, { tools: toolbox, concurrency: 1 });
  agent.conversation({ tools: toolbox });
  await expect(agent).toPassReliably('a', (run) => run.output === answer, { tools: toolbox });
  // @ts-expect-error
  await agent.tryRun('a', { tools: { search: 1 } });
  // @ts-expect-error
  await agent.run(1);
}

declare const levenshtein: (args: {
  output: string;
  expected?: string;
}) => Promise<{ name: string; score: number | null }>;
export async function evaluations() {
  const agent = harness(async (question: string) => ({ answer: question }), { tools });
  const cases = [{ input: 'a', expected: 'b', total: 1 }];
  const result = await evaluate(agent, {
    cases,
    check: (run, { total }) => run.output.answer.length === total,
    scorers: {
      close: levenshtein,
      own: ({ input, run }, { total }) => (input.length + run.output.answer.length) / total,
    },
  });
  const total: number = result.cases[0]!.case.total;
  expect(result).toPassAtRate(result.scores.close ?? total);
  expect(result).toScoreAtLeast('own', 0.5);
  // @ts-expect-error
  expect(result).toScoreAtLeast('clsoe', 0.5);
  // @ts-expect-error: a list of traces needs a check
  expect(result.runs).toPassAtRate(0.5);
  // @ts-expect-error
  await evaluate(agent, { cases: [{ input: 1 }], check: () => true });
  // @ts-expect-error
  await evaluate(agent, { cases, check: (_, { totl }) => totl === 1 });
  // @ts-expect-error: the scorer needs text
  await evaluate(agent, { cases: [{ input: 'a', expected: 1 }], scorers: { close: levenshtein } });

  const { a } = await compare(
    { a: agent, b: agent },
    {
      cases: 'cases.jsonl',
      check: (run, { calls }) => expect(run).toHaveCalledTools(calls),
      scorers: { close: levenshtein },
    },
  );
  expect(a).toScoreAtLeast('close', 0.5);
  await evaluate(agent, {
    cases: await loadCases('cases.csv'),
    check: (run, { tool }) => expect(run).toHaveCalledTool(tool),
  });
  await evaluate(agent, {
    cases: 'cases.csv',
    check: (run, row: { input: string; tags: string }) => row.tags.includes(run.output.answer),
  });
  await expect(agent).toBeNoWorseThan(agent, {
    cases,
    check: (run, one) => run.output.answer === one.expected,
    margin: 0.1,
  });
  // @ts-expect-error
  await expect(agent).toBeBetterThan(agent, { cases });
}
