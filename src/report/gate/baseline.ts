import { ImportError, readJsonFile } from '../../import/json-file.ts';
import { count, is, list, object, oneOf, optional, orNull, text } from '../../import/shape.ts';
import { keyOf } from '../cases.ts';
import { assertFormat, scores } from '../file-format.ts';
import type { Profile } from '../results.ts';
import { byFile, byText, idOf, labelOf, type Named } from '../test-names.ts';
import type { Match } from './match.ts';
import { MEASURES } from './profile.ts';

const FORMAT = 'tracespec-baseline';
const VERSION = 1;

/** What each test did when its behaviour was last accepted. */
export type Baseline = readonly (Named & Profile)[];

const size = is('a number, 0 or more', (value) => Number.isFinite(value) && (value as number) >= 0);
const runs = is('a whole number up to 1,000,000', (value) => !count(value) && (value as number) <= 1e6);
const spread = orNull(object({ measured: runs, mean: size, p90: size }));
const stage = is('a name or a list of names', (value) => !text(value) || !list(text)(value));

const check = object({
  version: oneOf(VERSION),
  tests: list(
    object({
      file: text,
      name: text,
      kind: oneOf('exact', 'sampled'),
      runs,
      passed: runs,
      failed: runs,
      costUsd: spread,
      tokens: spread,
      steps: spread,
      paths: list(list(stage)),
      cases: optional(list(object({ id: text, variant: text, runs, passed: runs, failed: runs, scores }))),
    }),
  ),
});

/** Throws an `ImportError` that names the file and its first fault. */
export function readBaseline(path: string): Baseline {
  const value = readJsonFile(path);
  assertFormat(value, path, { format: FORMAT, version: VERSION, noun: 'baseline', check });
  const baseline = (value as { tests: Baseline }).tests;
  const seen = new Set<string>();
  for (const test of baseline) {
    if (seen.has(idOf(test))) throw new ImportError(path, `the test ${labelOf(test)} is in it twice`);
    seen.add(idOf(test));
    if (Math.max(test.passed + test.failed, ...MEASURES.map((measure) => test[measure]?.measured ?? 0)) > test.runs) {
      throw new ImportError(path, `the test ${labelOf(test)} has more verdicts or figures than \`runs\``);
    }
    const keys = new Set<string>();
    for (const line of test.cases ?? []) {
      const subject = `the case ${JSON.stringify(line.id)} of ${labelOf(test)}`;
      if (keys.has(keyOf(line))) throw new ImportError(path, `${subject} is in it twice`);
      keys.add(keyOf(line));
      if (line.passed + line.failed > line.runs)
        throw new ImportError(path, `${subject} has more verdicts than \`runs\``);
    }
  }
  return baseline;
}

/** One line a test, and one a case, so that a change is easy to review and to merge. */
export function printBaseline(tests: Baseline): string {
  const lines = tests.map(({ cases, ...test }) => {
    const line = `    ${JSON.stringify(test)}`;
    if (!cases) return line;
    return `${line.slice(0, -1)},"cases":[\n${cases.map((one) => `      ${JSON.stringify(one)}`).join(',\n')}\n    ]}`;
  });
  return `{\n  "format": "${FORMAT}",\n  "version": ${VERSION},\n  "tests": [\n${lines.join(',\n')}\n  ]\n}\n`;
}

/** Accepts what the passing tests did. A test that failed, was skipped or was filtered out keeps its entry. */
export function updatedBaseline(matches: readonly Match[]): Baseline {
  const tests = matches.flatMap(({ file, name, before, current, test, isGone }) => {
    const profile = test?.status === 'passed' ? current : !isGone && before;
    return profile ? { file, name, ...profile } : [];
  });
  return tests.sort((a, b) => byFile(a, b) || byText(a.name, b.name));
}
