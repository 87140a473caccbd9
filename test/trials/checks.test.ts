// What a trial's check may return, and what it may read.
import assert from 'node:assert';
import { harness, passHatK, sequentialTest } from 'tracespec';
import { expect, test } from 'vitest';
import { unknown } from '../../src/util/values.ts';
import { runOf } from '../support/traces.ts';

const run = { ...runOf('search'), output: { items: [] } };
const helper = (value) => assert.ok(value);
const helpers = { helper };
const share = (passed) => passHatK([run], 1, { passed });

test.each([
  (one) => one.output?.ok,
  ({ output }) => output.answer?.includes('(42)'),
  (one) => one.output.items[0]?.['ok'],
  (one) => one.toolCalls.find((call) => call.name === 'refund'),
  (one) => JSON.parse(JSON.stringify(one.output)).ok,
  (one) => {
    return one.output?.ok;
  },
  (one) => one.toolCalls[1]?.args.ok && one.status === 'completed',
  ({ output }) => output.ok || output.done,
  ({ output }) => output.ok ?? output.expected,
  (one) => (one.toolCalls.length > 0 ? one.output.ok : false),
  (one) => one.status !== 'expect(' && (one.output.ok || one.output.done) && Boolean(one),
  (one) => new Map().get(one.id)?.startsWith('a'),
  ({ output }) => {
    // It's the first that counts.
    const first = output.items.find((item) => {
      return item;
    });
    expect(output).toBeDefined();
    return (
      first?.ok &&
      output.items.every((item) => {
        return item.ok;
      })
    );
  },
  function passed(one) {
    return one.output.ok;
  },
])('a condition that gives undefined fails: %s', (check) => {
  expect(share(check)).toBe(0);
  expect([run]).not.toPassAtRate(1, check);
});

test.each([
  (one) => assert.ok(one.output),
  (one) => assert(one.output?.items, ')'),
  (one) => expect(one.output?.items).toEqual([]),
  // oxlint-disable-next-line typescript/no-meaningless-void-operator -- it looks like a lookup, but asserts
  (one) => void expect(one.output).to.exist,
  (one) => one.toolCalls.forEach((call) => assert.ok(call.name)),
  (one) => one.output.items && assert.ok(one),
  (one) => {
    if (one.output?.failed) throw new Error('failed');
  },
  (one) => {
    assert.ok(one);
    return;
  },
  (one) => (one.output.ok ? undefined : assert.equal(one.status, 'completed')),
  (one) => one.output.items && assert(one),
  (one) => one.toolCalls?.forEach(helper),
  (one) => (one.output.list ?? []).forEach(helper),
  (one) => helper(one.output?.ok || one),
  (one) => helpers.helper(one),
  (one) => {
    if (one.output.ok) expect(one).toHaveCalledTool('refund');
  },
  (one) => {
    if (!one.output.ok) return;
    return one.output?.done;
  },
  (one) => {
    const ids = one.toolCalls.map((call) => {
      return call?.id && call.name;
    });
    helper(ids);
  },
  (one) => one.output.items.every(Boolean),
])('a check that asserts passes: %s', (check) => expect(share(check)).toBe(1));

test('an async lookup fails too', async () => {
  await expect(harness(() => ({}))).not.toPassReliably('go', async (one) => one.output?.ok);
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
