// What a trial's check may read, and which runs it is asked about.
import { passHatK, sequentialTest } from 'tracespec';
import { expect, test } from 'vitest';
import { unknown } from '../../src/util/values.ts';
import { runOf } from '../support/traces.ts';

const run = { ...runOf('search'), output: { items: [] } };
const share = (passed) => passHatK([run], 1, { passed });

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
