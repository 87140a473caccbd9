import { located } from '../import/importer.ts';
import { ImportError } from '../import/json-file.ts';
import { amount, count, list, object, oneOf, optional, orNull, text } from '../import/shape.ts';
import { readStored } from '../import/stored.ts';
import { assertFormat, scores } from './file-format.ts';
import { assertReporterOptions } from './options.ts';
import {
  type GateOptions,
  type Results,
  RESULTS_FORMAT,
  RESULTS_VERSION,
  type Shard,
  type TestResult,
} from './results.ts';
import { readResultsJson } from './results-text.ts';
import { byFile, idOf, labelOf } from './test-names.ts';

const runTotals = optional(
  object({
    runs: count,
    costUsd: object({ total: amount, unmeasured: count }),
    rules: list(object({ rule: text, triggered: count })),
  }),
);

const run = object({
  trace: object({}),
  verdict: orNull(oneOf('passed', 'failed')),
  judgedBy: oneOf('run', 'test'),
  attempt: count,
  case: optional(object({ id: text, variant: text, column: count, scores, reason: optional(text) })),
});

const check = object({
  version: oneOf(RESULTS_VERSION),
  shard: orNull(object({ index: count, count })),
  gate: optional(object({})),
  hasAllProjects: optional(oneOf(true, false)),
  problems: list(text),
  tests: list(
    object({
      file: text,
      name: text,
      status: oneOf('passed', 'failed', 'skipped', 'unchecked'),
      failure: orNull(text),
      runs: list(run),
      search: runTotals,
      judge: runTotals,
    }),
  ),
});

export function makeResults(
  tests: readonly TestResult[],
  problems: readonly string[],
  shard: Shard | null,
  gate: GateOptions = {},
): Results {
  const distinct = [...new Set(problems)];
  const sorted = tests.toSorted(byFile);
  return { format: RESULTS_FORMAT, version: RESULTS_VERSION, shard, gate, problems: distinct, tests: sorted };
}

/** Throws an `ImportError` that names the file and its first fault. */
export function readResults(path: string, value = readResultsJson(path)): Results {
  assertFormat(value, path, { format: RESULTS_FORMAT, version: RESULTS_VERSION, noun: 'results file', check });
  const results = value as Results;
  located(`${path}, \`gate\``, () => assertReporterOptions(results.gate ?? {}));
  for (const test of results.tests) {
    for (const { trace } of test.runs) located(`${path}, test ${labelOf(test)}`, () => readStored({ ...trace }));
  }
  return results;
}

/** The results that one run of the whole suite would have given. */
export function mergeResults(parts: readonly { path: string; results: Results }[]): Results {
  const pathOfTest = new Map<string, string>();
  for (const { path, results } of parts) {
    for (const test of results.tests) {
      const earlier = pathOfTest.get(idOf(test));
      if (earlier)
        throw new ImportError(path, `the test ${labelOf(test)} is also in ${earlier}. Give one build's results, once`);
      pathOfTest.set(idOf(test), path);
    }
  }
  const all = parts.map(({ results }) => results);
  const problems = [...all.flatMap((one) => one.problems), ...shardProblems(all.flatMap((one) => one.shard ?? []))];
  const tests = all.flatMap((one) => one.tests);
  // The shards of a build have one filter, and a shard that met every project shows that it left none out.
  const hasAllProjects = all.every((one) => one.hasAllProjects) || all.some((one) => one.shard && one.hasAllProjects);
  return { ...makeResults(tests, problems, null, all[0]?.gate), hasAllProjects };
}

/** What is wrong if these are all the shards that there are. */
export function shardProblems(shards: readonly Shard[]): string[] {
  const counts = [...new Set(shards.map((shard) => shard.count))];
  const [total = 0] = counts;
  if (counts.length > 1) return [`The shards come from different builds, of ${counts.join(' and of ')} shards.`];
  const seen = new Set(shards.map((shard) => shard.index));
  const missing = [];
  for (let index = 1; index <= total && missing.length <= 10; index++) if (!seen.has(index)) missing.push(index);
  if (missing.length === 0) return [];
  const listed = missing.slice(0, 10).join(', ') + (missing.length > 10 ? ' and more' : '');
  return [
    missing.length === 1 ? `Shard ${listed} of ${total} is missing.` : `Shards ${listed} of ${total} are missing.`,
  ];
}
