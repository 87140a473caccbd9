import OpenAI from 'openai';
import { harness, rule } from 'tracespec';
import { expect, onTestFinished, test, vi } from 'vitest';
import { testHooks } from '../../src/harness/hooks.ts';
import { startProvider } from '../support/provider.ts';
import { asking, failureOf, OUTAGE, patterned } from './agents.ts';

const refunded = (run) => expect(run).toHaveCalledTool('refund');

test('passes at exactly the rate, by assertion or by condition', async () => {
  const traces = await patterned('rrrrrrrsst').trials('go', 10);
  expect(traces).toPassAtRate(0.7, refunded);
  expect(traces).toPassAtRate(0.7, (run) => expect(run.output).toBe('done'));
  expect(traces).not.toPassAtRate(0.71, (run) => run.output === 'done');
  // The run that threw fails, although this check would let it through.
  expect(traces).not.toPassAtRate(1, (run) => expect(run).not.toHaveCalledTool('purge'));
});

test('a failure gives the interval, the causes and a timeline for each', async () => {
  const traces = await patterned('rstrsrtsrr').trials('go', 10);
  expect(await failureOf(() => expect(traces).toPassAtRate(0.9, refunded))).toMatchInlineSnapshot(`
    "Expected at least 90% of the runs to pass, but 5 of 10 passed: 50%, with a 95% interval of 18.7% to 81.3%.

    Cause 1, in 3 runs (2, 5, 8):
      Expected a call of refund, but found none.
    Cause 2, in 2 runs (3, 7):
      The run failed: Error: Order 3 is locked

    Cause 1, run 2: 1 step, 1 tool call, $0.01
      user "go"
      step 1  acme  $0.01
        1. search({ orderId: 2 })  ok -> "found"

    Cause 2, run 3: 1 step, 0 tool calls, $0.01
      user "go"
      step 1  acme  $0.01
      failed: Order 3 is locked"
  `);
  expect(await failureOf(() => expect(traces).not.toPassAtRate(0.5, refunded))).toMatchInlineSnapshot(
    `"Expected under 50% of the runs to pass, but 5 of 10 passed: 50%, with a 95% interval of 18.7% to 81.3%."`,
  );
});

test('two assertions are two causes, however alike they read', async () => {
  const traces = await patterned('rs').trials('go', 4);
  const check = (run) => {
    expect(run.output).toBe('done');
    expect(run.input).toBe('stop');
  };
  const message = await failureOf(() => expect(traces).toPassAtRate(1, check));
  expect(message.match(/^Cause.*:$/gm)).toEqual(['Cause 1, in 2 runs (1, 3):', 'Cause 2, in 2 runs (2, 4):']);
});

test('a cause holds no credential and no terminal escape', async () => {
  const traces = await patterned('r').trials('go', 1);
  const check = () => {
    throw new Error(`\u001B[31m${'x'.repeat(185)} sk-${'A1'.repeat(20)}\u0007`);
  };
  const message = await failureOf(() => expect(traces).toPassAtRate(1, check));
  for (const leak of ['sk-A1', '\u001B', '\u0007']) expect(message).not.toContain(leak);
});

test('a broken rule is not averaged away', async () => {
  const traces = await patterned('rrrrrrrrrp', { rules: [rule.never('purge')] }).trials('go', 10);
  expect(await failureOf(() => expect(traces).toPassAtRate(0.5, () => true))).toMatchInlineSnapshot(`
    "Run 10 broke a rule, which no pass rate excuses.

    Rule: never call purge
      call 1: purge({ orderId: 10 }) - it is forbidden

    Timeline: 1 step, 1 tool call, $0.01
      user "go"
      step 1  acme  $0.01
    >   1. purge({ orderId: 10 })  ok -> "gone"  <- breaks a rule
      failed: Broken: never call purge"
  `);
});

test('an outage is neither a pass nor a failure, even when the agent apologises for it', async () => {
  await using provider = await startProvider([{ text: 'Yes' }, { text: 'No' }, OUTAGE, { text: 'Yes' }]);
  const ask = asking(provider);
  const traces = await harness(() => ask('go').catch(() => 'Sorry')).trials('go', 4, { concurrency: 1 });
  const saidYes = (run) => run.output === 'Yes';
  const observer = { onVerdict: vi.fn(), onSearched: vi.fn() };
  const earlier = testHooks().observer;
  testHooks().observer = observer;
  onTestFinished(() => {
    testHooks().observer = earlier;
  });

  expect(traces).toPassAtRate(0.5, saidYes);
  expect(observer.onVerdict.mock.calls).toEqual([
    [traces[0], true],
    [traces[1], false],
    [traces[3], true],
  ]);
  expect(traces).not.toPassAtRate(0.8, saidYes);
  const message = await failureOf(() => expect(traces).toPassAtRate(0.75, saidYes));
  expect(message).toMatchInlineSnapshot(`
    "Cannot tell: in run 3, the last model request was refused with HTTP 503: Overloaded
    Of 4 runs, 2 passed and 1 could not be decided."
  `);
  expect(await failureOf(() => expect(traces).not.toPassAtRate(0.75, saidYes))).toBe(message);
});

test('a rule that could not be checked in one run leaves the list undecided', async () => {
  await using provider = await startProvider([{ text: 'Yes' }, OUTAGE]);
  const traces = await harness(asking(provider), { rules: [rule.never('purge')] }).trials('go', 2, { concurrency: 1 });
  expect(() => expect(traces).toPassAtRate(0.5, () => true)).toThrow(/^Cannot tell: in run 2/);
});

test('an error that a retry overcame is no outage, and neither is a limit', async () => {
  await using provider = await startProvider((_request) =>
    provider.hits === 1 ? OUTAGE : provider.hits === 2 && { text: 'No' },
  );
  const ask = asking(provider);
  const agent = harness(() => ask('go').catch(() => ask('go')));
  const traces = [await agent.tryRun('go'), await agent.tryRun('go', { limits: { ms: 20 } })];
  expect(await failureOf(() => expect(traces).toPassAtRate(0.5, (run) => run.output === 'Yes'))).toContain(
    '0 of 2 passed',
  );
});

test('misuse and "cannot tell" inside the check fail under .not too', async () => {
  const traces = await patterned('r').trials('go', 2);
  const misuses: any[] = [
    [[], 0.5, refunded],
    [traces[0], 0.5, refunded],
    [traces, 90, refunded],
    [traces, 0, refunded],
    [traces, 0.5, undefined],
    [traces, 0.5, async () => Promise.reject(new Error('late'))],
    [traces, 0.5, (run) => run.toolCalls.length],
    [traces, 0.5, (run) => run.toolCalls.filter(() => false)],
    [traces, 0.5, (run) => expect(run).toHaveCalledTool('refnud')],
    [traces, 0.5, (run) => (expect(run) as any).toHaveCaledTool('refund')],
    [traces, 0.5, (run) => expect(run).toUseFewerTokensThan(10)],
  ];
  const messages = misuses.map(([list, rate, check]) => failureOf(() => expect(list).not.toPassAtRate(rate, check)));
  expect(await Promise.all(messages)).toMatchInlineSnapshot(`
    [
      "Expected at least one trace, but the list is empty.",
      "Expected a list of traces, such as \`agent.trials\` gives, but received one.",
      "The rate must be above 0 and at most 1, such as 0.9 for 90%, but is 90.",
      "The rate must be above 0 and at most 1, such as 0.9 for 90%, but is 0.",
      "The check must be a function, but is undefined.",
      "The check returned a promise, which cannot be awaited here. Make it synchronous, or use toPassReliably.",
      "The check must assert, or return true or false, but it returned 1.",
      "The check must assert, or return true or false, but it returned [].",
      "There is no tool "refnud". Did you mean "refund"? If it is rightly missing, write absent("refnud").",
      "Invalid Chai property: toHaveCaledTool. Did you mean "toHaveCalledTool"?",
      "Cannot tell: in run 1, step 1 has no token usage. In a script, give each step \`usage\`; for a Chat Completions stream, set \`stream_options: { include_usage: true }\`; in an event, pass \`usage\`.
    Of 2 runs, 0 passed and 2 could not be decided.",
    ]
  `);
});

const CHUNK =
  'data: {"id":"1","object":"chat.completion.chunk","model":"gpt-4o","choices":[{"index":0,"delta":{"content":"Hi"}}]}\n\n';

test.each([
  ['a wrong key', { status: 401, body: '{"error":{"message":"Bad key"}}' }],
  ['a rate limit', { status: 429, body: '' }],
  ['a stream that is cut', { contentType: 'text/event-stream', body: CHUNK, cut: true }],
  [
    'an error inside a stream',
    { contentType: 'text/event-stream', body: `${CHUNK}data: {"error":{"message":"Overloaded"}}\n\n` },
  ],
  ['a lost connection', undefined],
])('%s is an outage, whether the agent throws or not', async (_name, answer) => {
  await using provider = await startProvider((_request, response) => answer ?? void response.destroy());
  const openai = new OpenAI({ baseURL: `${provider.url}/v1`, apiKey: 'test', maxRetries: 0 });
  const stream = () => openai.chat.completions.stream({ model: 'gpt-4o', messages: [] }).finalContent();
  for (const agent of [stream, () => stream().catch(() => 'Sorry')]) {
    const traces = await harness(agent).trials('go', 1);
    expect(() => expect(traces).not.toPassAtRate(1, () => false)).toThrow(/^Cannot tell: in run 1/);
  }
});

test('an outage that ends the run is one although a later request was answered', async () => {
  await using provider = await startProvider([OUTAGE, { text: 'Noted' }]);
  const ask = asking(provider);
  const traces = await harness(() => ask('go').finally(() => ask('log it'))).trials('go', 1);
  expect(() => expect(traces).not.toPassAtRate(1, () => true)).toThrow('ended the run: 503 Overloaded');
});

test('a check that forgets its matcher does not pass', async () => {
  const runs = await harness(() => 'no', { script: [] }).trials('', 1);
  expect(() => expect(runs).toPassAtRate(1, (run) => expect(run.output === 'yes'))).toThrow('with no matcher');
  expect(runs).toPassAtRate(1, (run) => expect(run.output === 'yes').toBe(false));
});
