import { mkdtempSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { readBaseline } from '../../src/report/gate/baseline.ts';
import { applyGate, fails } from '../../src/report/gate/gate.ts';
import { renderMarkdown } from '../../src/report/markdown.ts';
import { assertReporterOptions } from '../../src/report/options.ts';
import { writeResults } from '../../src/report/publish.ts';
import { makeResults, mergeResults, readResults } from '../../src/report/results-file.ts';
import { renderTerminal } from '../../src/report/terminal.ts';
import { withUniqueNames } from '../../src/report/test-names.ts';
import { randomFrom, compareWith, resultsOf, runOf, testOf } from './make.ts';

const SAMPLES = ['results-v1.json', 'baseline-v1.json'].map((name) =>
  join(import.meta.dirname, '../fixtures/stored', name),
);
const [sampleResults, sampleBaseline] = SAMPLES as [string, string];

let root: string;
let baseline: string;
beforeEach(() => {
  root = mkdtempSync(join(tmpdir(), 'reports-'));
  baseline = join(root, 'tracespec.baseline.json');
  vi.stubEnv('CI', '');
});
afterEach(() => {
  rmSync(root, { recursive: true });
  vi.unstubAllEnvs();
});

const gate = (results, more = {}) =>
  applyGate(results, { root, files: ['.tracespec/results.json'], update: false, ...more });
const one = resultsOf(testOf('refund', [runOf()]));

test('opens the samples of version 1, also as an editor saves them', () => {
  const path = join(root, 'saved.json');
  for (const [sample, read] of [
    [sampleResults, readResults],
    [sampleBaseline, readBaseline],
  ] as const) {
    const value = JSON.parse(readFileSync(sample, 'utf8'));
    writeFileSync(path, `\uFEFF${JSON.stringify(value, null, 4).replaceAll('\n', '\r\n')}\r\n\r\n`);
    expect(read(path)).toEqual(read(sample));
  }
  const { tests } = compareWith(readResults(sampleResults), readBaseline(sampleBaseline));
  expect(tests).toMatchObject([
    { name: 'refund', baseline: { paths: [['find', ['refund', 'tell']]] }, regressions: [] },
  ]);
  expect(tests[0]!.current).toEqual(tests[0]!.baseline);
});

/** The text cut short, or with one value changed, one field lost or one character changed. */
function damaged(text: string, pick: (length: number) => number): string {
  const replaced = (pattern: RegExp, others: string[]) => {
    const found = [...text.matchAll(pattern)];
    const { index, 0: old } = found[pick(found.length)]!;
    return text.slice(0, index) + others[pick(others.length)] + text.slice(index + old.length);
  };
  const values = ['null', '-1', '1e999', '0', '7', '"x"', '[]', '{}', '[[]]', 'true'];
  return [
    () => text.slice(0, pick(text.length)),
    () => replaced(/(?<=[:[,])("[^"]*"(?!:)|[\d.]+|null|\[\])/g, values),
    () => replaced(/"\w+":/g, ['"lost":']),
    () => replaced(/./g, ['', '"', '}', ']', '9', '\0']),
  ][pick(4)]!();
}

test('a cut or mutated file is named in an error, or else is reported and still fails a failing build', () => {
  const random = randomFrom(5);
  const sound = JSON.parse(readFileSync(sampleResults, 'utf8'));
  const [refund] = sound.tests;
  // The build fails for a regression alone: the last call is gone.
  const runs = refund.runs.map((run) => ({
    ...run,
    trace: { ...run.trace, toolCalls: run.trace.toolCalls.slice(0, 1) },
  }));
  const texts = [{ ...sound, tests: [{ ...refund, runs }] }, JSON.parse(readFileSync(sampleBaseline, 'utf8'))].map(
    (value) => JSON.stringify(value),
  );
  const paths = [join(root, 'results.json'), baseline];
  const outcomes = { refused: 0, failed: 0 };
  for (let round = 0; round < 600; round++) {
    const side = round % 2;
    const written = texts.with(
      side,
      damaged(texts[side]!, (length) => Math.floor(random() * length)),
    );
    paths.forEach((path, place) => writeFileSync(path, written[place]!));
    let results;
    try {
      [results] = [readResults(paths[0]!), readBaseline(baseline)];
    } catch (error) {
      expect(error).toMatchObject({ name: 'ImportError', message: expect.stringContaining(paths[side]!) });
      outcomes.refused++;
      continue;
    }
    const judged = gate(results, { needsBaseline: true });
    expect(renderTerminal(judged) + renderMarkdown(judged)).not.toMatch(/NaN|undefined|\[object/);
    expect(fails(judged), written[side]).toBe(true);
    outcomes.failed++;
  }
  expect(Math.min(outcomes.refused, outcomes.failed)).toBeGreaterThan(20);
});

test('having nothing to compare with fails the build in CI only', () => {
  expect(fails(gate(one))).toBe(false);
  vi.stubEnv('CI', 'true');
  expect(fails(gate(one))).toBe(true);
  expect(fails(gate(one, { baseline: false }))).toBe(false);
  gate(one, { update: true });
  expect(fails(gate(one))).toBe(false);
  expect(gate(resultsOf(testOf('other', [runOf()], { file: 'b' }))).results.problems[0]).toContain(
    'has none of these tests',
  );
});

test.for([
  ['<<<<<<< HEAD\n{}', 'merge conflict markers'],
  ['', 'the file is empty'],
  ['{ "name": "my-package" }', 'this is not a tracespec baseline'],
  ['{ "format": "tracespec-baseline", "version": 2 }', 'Upgrade tracespec'],
  ['{ "format": "tracespec-baseline", "version": 1, "tests": [{}] }', '`tests[0].file`'],
])('the damaged baseline %j fails the build and is not overwritten', ([text, cause]) => {
  writeFileSync(baseline, text!);
  for (const update of [false, true]) {
    const [problem] = gate(one, { update }).results.problems;
    expect(problem).toContain('tracespec.baseline.json');
    expect(problem).toContain(cause);
  }
  expect(readFileSync(baseline, 'utf8')).toBe(text);
});

test('an update takes passing tests, keeps those that did not run or pass, and drops deleted ones', () => {
  const at = (file: string, name: string, costUsd: number, status = 'passed') =>
    testOf(name, [runOf({ costUsd })], { file, status });
  for (const file of ['a', 'filtered']) writeFileSync(join(root, file), '');
  const before = ['a passes', 'a skipped', 'a deleted', 'b fails', 'broken kept', 'filtered kept', 'deleted gone'];
  gate(resultsOf(...before.map((both) => at(...(both.split(' ') as [string, string]), 1))), { update: true });
  const loading = testOf('(outside any test)', [], { file: 'broken', status: 'failed' });
  gate(resultsOf(at('a', 'passes', 2), at('a', 'skipped', 2, 'skipped'), at('b', 'fails', 2, 'failed'), loading), {
    update: true,
  });

  const entries = readBaseline(baseline).map(({ file, name, costUsd }) => `${file} ${name} ${costUsd!.mean}`);
  expect(entries).toEqual(['a passes 2', 'a skipped 1', 'b fails 1', 'broken kept 1', 'filtered kept 1']);
});

test.for([
  ['a renamed test', true, 'orders > refund', [['a', 'orders > refunds']]],
  ['a renamed suite', true, 'orders > refund', [['a', 'shop > refund']]],
  ['a renamed test that is skipped', true, 'refund', [['a', 'refunds', 'skipped']]],
  ['a renamed test whose title looks like a project', true, '[smoke] refund', [['a', 'refund']]],
  ['a hook that no longer makes a run', true, '(outside any test)', [['a', 'other']]],
  ['a skipped test', false, 'refund', [['a', 'refund', 'skipped']]],
  ['a file that is filtered out', false, 'refund', []],
  ['a hook that a filter may have left out', false, '(outside any test)', [['a', '[smoke] other', 'skipped']]],
  ['a file that fails to load', false, '[smoke] refund', [['a', '(outside any test)', 'failed']]],
] as const)('in CI, %s leaves an entry that fails the build until an update: %s', ([, isGone, before, after]) => {
  vi.stubEnv('CI', 'true');
  for (const file of ['a', 'b']) writeFileSync(join(root, file), '');
  const steady = testOf('steady', [runOf()], { file: 'b' });
  gate(resultsOf(steady, testOf(before, [runOf()], { file: 'a' })), { update: true });
  const tests = after.map(([file, name, status = 'passed']: readonly string[]) => testOf(name!, [], { file, status }));
  const results = { ...resultsOf(steady, ...tests), hasAllProjects: true };

  expect(gate(results).results.problems).toEqual(isGone ? [expect.stringContaining(`Gone: a > ${before}`)] : []);
  gate(results, { update: true });
  expect(gate(results).results.problems).toEqual([]);
  expect(readBaseline(baseline)).toHaveLength(isGone ? 1 : 2);
});

test('in CI, a renamed file fails the build', () => {
  vi.stubEnv('CI', 'true');
  for (const file of ['new', 'steady']) writeFileSync(join(root, file), '');
  const inFiles = (...files: string[]) => resultsOf(...files.map((file) => testOf('refund', [runOf()], { file })));
  gate(inFiles('old', 'steady'), { update: true });
  expect(gate(inFiles('new', 'steady')).results.problems).toEqual([expect.stringContaining('Gone: old > refund')]);
});

test('an update from another folder, or of one project, drops nothing', () => {
  const names = ['[web] refund', '[cli] refund'];
  const elsewhere = testOf('other', [runOf()], { file: 'other.test.ts' });
  gate(resultsOf(...names.map((name) => testOf(name, [runOf()])), elsewhere), { update: true });
  gate(resultsOf(testOf('[web] refund', [runOf()])), { update: true });
  expect(readBaseline(baseline)).toHaveLength(3);
});

test('results name the files of a baseline whichever way their accents are spelt', () => {
  const spelt = (form: string) => resultsOf(testOf('refund', [runOf()], { file: 'café.test.ts'.normalize(form) }));
  gate(spelt('NFC'), { update: true });
  expect(gate(spelt('NFD')).comparison!.tests).toMatchObject([{ baseline: { runs: 1 }, current: { runs: 1 } }]);
});

test('a results file over 500 MB is refused unread', () => {
  const path = join(root, 'large.json');
  writeFileSync(path, '');
  truncateSync(path, 500 * 1024 ** 2 + 1);
  expect(() => readResults(path)).toThrow('large.json: this is over the limit of 500 MB');
});

test('incomplete results never become the baseline', () => {
  for (const results of [resultsOf(), makeResults(one.tests, ['Shard 2 of 2 is missing.'], null)]) {
    expect(fails(gate(results, { update: true }))).toBe(true);
  }
  expect(readdirSync(root)).toEqual([]);
});

test('a damaged results file is moved aside and named, and a sound one is replaced', () => {
  writeFileSync(join(root, 'results.json'), '{"format":"tracespec-results","ver');
  const [, notice] = writeResults(root, one);
  expect(writeResults(root, one)).toHaveLength(1);
  const [, aside, ...others] = readdirSync(root).sort();
  expect(others).toEqual([]);
  expect(notice).toContain(aside);
  expect(readFileSync(join(root, aside!), 'utf8')).toBe('{"format":"tracespec-results","ver');
});

test('a merge refuses repeated tests, and reports missing and foreign shards', () => {
  const shard = (index: number, count: number, name = `test ${index}`) => ({
    path: `${index}-of-${count}.json`,
    results: makeResults([testOf(name, [])], [], { index, count }),
  });
  expect(mergeResults([shard(2, 2), shard(1, 2)]).problems).toEqual([]);
  expect([[shard(2, 4)], [shard(1, 1e9)], [shard(1, 2), shard(2, 3)]].map((parts) => mergeResults(parts).problems))
    .toMatchInlineSnapshot(`
    [
      [
        "Shards 1, 3, 4 of 4 are missing.",
      ],
      [
        "Shards 2, 3, 4, 5, 6, 7, 8, 9, 10, 11 and more of 1000000000 are missing.",
      ],
      [
        "The shards come from different builds, of 2 and of 3 shards.",
      ],
    ]
  `);
  expect(() => mergeResults([shard(1, 2), shard(2, 2, 'test 1')])).toThrowErrorMatchingInlineSnapshot(
    `[ImportError: 2-of-2.json: the test agent.test.ts > test 1 is also in 1-of-2.json. Give one build's results, once.]`,
  );
});

test('repeated names get numbers that no other test has', () => {
  const named = withUniqueNames(['a', 'a', 'a (2)', 'a'].map((name) => ({ file: 'f', name })));
  expect(named.map(({ name }) => name)).toEqual(['a', 'a (3)', 'a (2)', 'a (4)']);
});

test('bad options are refused by name', () => {
  const messages = [
    { maxCost: 1 },
    { maxCostUsd: '5' },
    { alpha: 5 },
    { baseline: true },
    { tolerance: { cost: 1 } },
  ].map((options) => {
    try {
      return assertReporterOptions(options as any);
    } catch (error) {
      return (error as Error).message;
    }
  });
  expect(messages).toMatchInlineSnapshot(`
    [
      "The tracespec reporter has no option "maxCost". It takes: outputDir, baseline, tolerance, alpha, maxCostUsd.",
      "maxCostUsd must be a number, 0 or more, but is "5".",
      "alpha must be a number between 0 and 1, but is 5.",
      "baseline must be a path or false, but is true.",
      "tolerance has no option "cost". It takes: costUsd, tokens, steps, score.",
    ]
  `);
});

test('a test that lacks its recording is no regression, and the advice is to record it', () => {
  gate(one, { update: true });
  const { trace } = runOf();
  const error = { name: 'MissingRecordingError', message: 'No recording matches' };
  const stopped = runOf({ trace: { ...trace, toolCalls: [], error }, verdict: 'failed' });
  const judged = gate(resultsOf(testOf('refund', [stopped], { status: 'failed', failure: error.message })));
  expect([fails(judged), judged.note]).toEqual([
    true,
    '1 test had no recording to replay. Run the tests outside CI with TRACESPEC_MODE unset, and commit the recordings.',
  ]);
  expect(renderTerminal(judged)).not.toMatch(/--update|FAILED: regressions/);
});
