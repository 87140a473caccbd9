import * as fc from 'fast-check';
import { harness, rule } from 'tracespec';
import { checkAgent, checkCase } from 'tracespec/fast-check';
import { expect, test } from 'vitest';
import { loop, refuse } from '../../bench/planted/loop.mjs';
import { shop } from '../../bench/planted/model-bugs.mjs';
import { collectTests } from '../../src/report/collect.ts';
import { collectRuns } from '../../src/report/worker/file-record.ts';
import { currentTest } from '../../src/runtime/host.ts';

/** What the reporter makes of a passing test that does this work. */
async function reported(work) {
  let record;
  const send = collectRuns(
    { shard: null },
    {
      endedTests: () => [{ test: currentTest().test!.task, key: 't', earlierTries: [], errors: [] }],
      send: (sent) => (record = sent),
    },
  );
  await work();
  send();
  const tests = [{ key: 't', titles: ['t'], status: 'passed' as const, errors: [] }];
  return collectTests([{ path: 'a.test.ts', project: undefined, tests, errors: [], record }], '.')[0]!;
}

const agent = harness((id, { tools }) => (id === 'twice' && tools.look({ id }), tools.look({ id })), {
  tools: { look: () => 'ok', wipe: () => 'gone' },
  rules: [rule.every('look').atMost(1).named('once'), rule.never('wipe').named('safe')],
});

test("a search's runs are counted with the rules that they exercised", async () => {
  const rules = [
    { rule: 'once', triggered: 5 },
    { rule: 'safe', triggered: 0 },
  ];
  const search = () => checkAgent(agent, { input: fc.nat(), runs: 5, seed: 1 });
  expect(await reported(search)).toMatchObject({ runs: [], search: { runs: 5, rules } });
});

test.each([
  ['one case', () => checkCase(agent, { input: 1 }), 1],
  ['a failing attempt', () => checkAgent(agent, { input: 'twice', maxFailures: 1 }).catch(() => {}), 2],
])('%s exercises a rule too', async (_, work, triggered) => {
  expect((await reported(work)).search?.rules[0]).toEqual({ rule: 'once', triggered });
});

test('a ban is exercised by the calls that the agent refuses', async () => {
  const guarded = harness((question: string, { tools }) => loop(question, tools, { guard: refuse }), {
    tools: shop,
    rules: [rule.never('ship').named('ban')],
  });
  const script = [{ toolCalls: [{ name: 'ship', args: { orderId: '1' } }] }, { text: 'Done' }];
  const { search } = await reported(() => checkCase(guarded, { input: 'Go', script }));
  expect(search?.rules).toEqual([{ rule: 'ban', triggered: 1 }]);
});

test("a user's own `search` and `trial` do not change how a run counts", async () => {
  const { runs, search } = await reported(async () => {
    await agent.tryRun('twice', { metadata: { search: true, trial: 2 } });
    await agent.trials('twice', 1);
    await agent.tryRun('twice', { trial: 2 });
  });
  expect(search).toBeUndefined();
  expect(runs).toMatchObject([
    { verdict: 'passed', judgedBy: 'test', attempt: 1 },
    { verdict: 'failed', judgedBy: 'run', attempt: 1 },
    { verdict: 'failed', judgedBy: 'run', attempt: 1 },
  ]);
});

test("a call's password is removed where a message repeats it", async () => {
  const login = harness((_, { tools }) => tools.login({ password: 'daisy-77-report' }), { tools: { login: () => 1 } });
  const { runs } = await reported(() => login.run('Use daisy-77-report'));
  expect(runs[0]!.trace.input).toBe('Use [redacted]');
});
