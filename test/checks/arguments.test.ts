// An option or argument that is ignored makes a test check less than it says.
import * as tracespec from 'tracespec';
import { defineMatcher, findCalls, matchers } from 'tracespec/matchers';
import { expect, test } from 'vitest';
import { runOf } from '../support/traces.ts';

const { harness, rule } = tracespec;
const run = runOf('a');
const every = rule.every('a');
const yes = () => true;
const OPTIONS = Symbol('where its options go');

/** Each matcher with the value under test, and every argument that it takes. */
const MATCHERS = {
  toBeBetterThan: [harness(yes), harness(yes), OPTIONS],
  toBeNoWorseThan: [harness(yes), harness(yes), OPTIONS],
  toCostLessThan: [run, 1, OPTIONS],
  toFollow: [run, rule.never('b')],
  toHaveAnswered: [run, 'a'],
  toHaveCalledTool: [run, 'a', {}, OPTIONS],
  toHaveCalledToolTimes: [run, 'a', 1],
  toHaveCalledTools: [run, ['a'], OPTIONS],
  toHaveCalledToolsInOrder: [run, ['a']],
  toHaveCalledToolsInParallel: [run, ['a', 'a']],
  toHaveChangedFiles: [run, ['a.txt']],
  toHaveHandedOffTo: [run, 'b'],
  toHaveNoNovelToolSequences: [run, [run]],
  toHaveNoRepeatedToolCalls: [run, OPTIONS],
  toHaveNoToolErrors: [run],
  toHaveOnlyCalledTools: [run, ['a']],
  toHaveSentToModel: [run, 'a'],
  toHaveValidToolCalls: [run, OPTIONS],
  toHaveWellDescribedTools: [run, OPTIONS],
  toKeepPromptCache: [run],
  toMatchToolSequence: [run, ['a']],
  toPassAtRate: [[run], 1, yes],
  toPassReliably: [harness(yes), 'go', yes, OPTIONS],
  toRaiseNoAlerts: [run, OPTIONS],
  toSatisfyJudge: [run, 'Helps', OPTIONS],
  toScoreAtLeast: [run, 'close', 1],
  toTakeFewerStepsThan: [run, 1, OPTIONS],
  toTakeLessThan: [run, 1, OPTIONS],
  toUseFewerTokensThan: [run, 1, OPTIONS],
};
const CLAUSES = {
  after: ['b', OPTIONS],
  followedBy: ['b', OPTIONS],
  notAfter: ['b', OPTIONS],
  atMost: [1, OPTIONS],
  sumAtMost: ['amount', 1, OPTIONS],
  afterUserSaid: [/yes/],
  approved: [],
  groundedIn: ['id', OPTIONS],
  takesNothingFrom: ['b', OPTIONS],
  satisfies: [yes],
};
const FUNCTIONS = {
  absent: ['a'],
  anyOf: ['a', 'b'],
  anyOrder: ['a', 'b'],
  compare: [{ a: harness(yes) }, OPTIONS],
  evaluate: [harness(yes), OPTIONS],
  exact: [{}, OPTIONS],
  optional: ['a'],
  outline: [run],
  passAtK: [[run], 1, OPTIONS],
  passHatK: [[run], 1, OPTIONS],
  repeat: ['a', OPTIONS],
  scoreToolCalls: [run, ['a']],
  sequentialTest: [OPTIONS],
  violations: [run, rule.never('b')],
};

const rows = (owner, table) => Object.entries(table).map(([name, args]) => [name, owner[name], args]);

test('the tables are whole', () => {
  expect(Object.keys(MATCHERS)).toEqual(Object.keys(matchers));
  expect(Object.keys(CLAUSES)).toEqual(Object.keys(every));
});

test.each([
  ...rows(matchers, MATCHERS),
  ...rows(every, CLAUSES),
  ...rows(tracespec, FUNCTIONS),
  ...rows(rule, { never: ['a'], every: ['a'], for: [{}] }),
  ...rows(rule.never('a'), { named: ['ban'], reportOnly: [] }),
  ...rows({ defineMatcher, findCalls }, { defineMatcher: ['toBe', yes, OPTIONS], findCalls: [run, 'a'] }),
])('%s refuses what it does not know', async (_, call, args) => {
  const refusal = (given, message) =>
    expect((async () => call(...given))()).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringMatching(message),
    });
  const withOptions = (options) => args.map((arg) => (arg === OPTIONS ? options : arg));
  await refusal([...withOptions({}), { strict: true }], /takes \d arguments?, but received|strict/);
  if (!args.includes(OPTIONS)) return;
  await refusal(withOptions({ strict: true }), /no option "strict"/);
  await refusal(withOptions(true), /takes an object/);
});

test.each([
  () => every.after('b', { same: { call: 'id', other: 'id', strict: true } }),
  () => every.after({ name: 'b', strict: true }),
  () => expect(run).toHaveCalledTool('a', {}, { times: { min: 1, strict: true } }),
])('%s is refused', (misuse) => expect(misuse).toThrow('no option "strict"'));

test('a builder can be handed to map', () => {
  expect(['a', 'b'].map(rule.never).map(String)).toEqual(['never call a', 'never call b']);
});
