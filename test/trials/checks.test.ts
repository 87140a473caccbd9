// What a trial's check may return, and what it may read.
import assert from 'node:assert';
import { setTimeout as sleep } from 'node:timers/promises';
import { harness, passHatK, record, sequentialTest } from 'tracespec';
import { expect, test } from 'vitest';
import { unknown } from '../../src/trace/values.ts';
import { runOf } from '../support/traces.ts';

const run = { ...runOf('search'), output: { items: [] } };
const share = (passed) => passHatK([run], 1, { passed });

const good = { ...runOf('refund'), output: { ok: true, answer: '(42)', items: [{ ok: true }] } };

test.each([
  (one) => one.output?.ok,
  ({ output }) => output.answer?.includes('(42)'),
  (one) => one.output.items[0]?.ok && one.status === 'completed',
  (one) => (one.toolCalls.length > 0 ? one.output.ok : false),
  (one) => {
    const [first] = one.output.items;
    if (first) return first.ok;
  },
])('a condition that gives undefined has failed: %s', async (check) => {
  expect(passHatK([run, good], 1, { passed: check })).toBe(0.5);
  expect(() => expect([run, good]).toPassAtRate(1, check)).toThrow(
    'The check returned undefined, and asserted nothing.',
  );
  let runs = 0;
  const agent = harness(() => (record({ type: 'tool-start', name: 'a' }), (++runs === 2 ? good : run).output));
  await expect(agent).not.toPassReliably('go', async (one) => check(one));
});

test.each([
  (one) => expect(one.output?.items).toEqual([]),
  (one) => {
    expect(one.output).toBeDefined();
  },
  (one) => one.toolCalls.forEach((call) => expect(call.name).toBe('search')),
  (one) => (assert.ok(one), true),
  (one) => one.output.items.every(Boolean),
])('a check that asserts or returns true passes: %s', (check) => expect(share(check)).toBe(1));

test("a test's own expect is heard too", ({ expect: own }) => {
  const check = (one) => {
    own(one.status).toBe('completed');
  };
  own(share(check)).toBe(1);
});

test.each([
  () => {},
  (one) => one.output.ok && one.output.items,
  (one) => assert.ok(one),
  (one) => one.output.items.forEach((item) => expect(item).toBe(1)),
])('a check that is only ever silent decides nothing: %s', async (check) => {
  const message = /^Cannot tell: in run 1, the check returned undefined.*`return true`/;
  expect(() => share(check)).toThrow(message);
  expect(() => expect([run]).not.toPassAtRate(1, check)).toThrow(message);
  await expect(expect(harness(() => run.output)).not.toPassReliably('go', check)).rejects.toThrow(message);
});

test('an async check gets credit for its own assertions only', async () => {
  const agent = harness(() => ({}));
  await Promise.all([
    expect(agent).toPassReliably('go', async (one) => {
      expect(await sleep(1, one)).toBeDefined();
    }),
    expect(expect(agent).toPassReliably('go', async (one) => (await sleep(3, one)).output.ok)).rejects.toThrow(
      'the check returned undefined',
    ),
  ]);
});

test('a value that a log withheld decides nothing', () => {
  const withheld = unknown('withheld, 4 bytes');
  const logged = {
    ...run,
    source: 'imported',
    output: { text: withheld },
    metadata: { task: withheld, reward: withheld },
  };
  for (const options of [
    { passed: () => true, by: 'task' },
    { passed: () => true, by: (one) => String(one.metadata.task) },
    { passed: (one) => one.metadata.reward === 1 },
    { passed: (one) => one.output.text !== 'Sorry' },
  ]) {
    expect(() => passHatK([logged], 1, options)).toThrow(/^Cannot tell.*withheld/);
  }
  const whole = { ...logged, input: withheld, output: withheld };
  expect([whole]).toPassAtRate(1, (one) => expect(one).toHaveCalledTool('search'));
  expect(() => expect([whole]).not.toPassAtRate(1, (one) => one.output === 'Done')).toThrow(/Cannot tell/);
});

test('a rule that could not be checked leaves a list undecided, and one that held does not', () => {
  const outcome = { rule: 'never purge', triggered: 0, violations: [] };
  const open = (rules) => ({ ...run, status: 'failed', error: { name: 'CannotTellError', message: 'no' }, rules });
  expect([run, open([outcome])]).toPassAtRate(0.5, () => true);
  expect(() => expect([run, open([{ ...outcome, undecided: 'no' }])]).toPassAtRate(0.5, () => true)).toThrow(
    /Cannot tell/,
  );
});

test.each([{ unacceptable: -0.1 }, { rate: '0.9' }, { falsePass: 0.5 }, { falseFail: '0.1' }])(
  '%j is refused',
  (options) => {
    expect(() => sequentialTest(options)).toThrow(expect.objectContaining({ name: 'UsageError' }));
  },
);

test('a broken rule in the first run fails the list', () => {
  const rules = [{ rule: 'never search', triggered: 1, violations: [{ index: 0, reason: 'it is forbidden' }] }];
  expect([{ ...run, rules }, run, run]).not.toPassAtRate(0.5, () => true);
});

test('how a run ended decides whether it counts against the agent', () => {
  const ended = (name, more) => ({ ...run, status: 'failed', error: { name, message: 'Overloaded' }, ...more });
  const attempt = (status, tick) => [{ model: null, status, message: 'refused', tick }];
  const gaps = [{ missing: 'calls', reason: 'no reply.' }];
  const counts = (trace) => passHatK([trace], 1, { passed: () => true });
  for (const trace of [ended('StoppedError'), ended('LimitError', { attempts: attempt(503, 99), gaps })]) {
    expect(() => counts(trace)).toThrow(/^Cannot tell/);
  }
  for (const trace of [
    ended('LimitError', { attempts: attempt(null, 99), gaps }),
    ended('Error', { attempts: attempt(503, 0), gaps }),
    ended('Error', { attempts: attempt(503, 99), gaps: [{ missing: 'usage', reason: 'no usage.' }] }),
    ended('Error', { source: 'scripted', attempts: [{ ...attempt(503, 0)[0], message: 'Overloaded' }] }),
  ]) {
    expect(counts(trace)).toBe(0);
  }
  expect(() => counts(ended('UsageError'))).toThrow(expect.objectContaining({ name: 'UsageError' }));
  expect(() => share(() => undeclared)).toThrow(ReferenceError);
});
