import { relative, resolve, sep } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { excerpt } from '../redact/preview.ts';
import { redactText } from '../redact/redactor.ts';
import type { Trace } from '../trace/trace.ts';
import type { RunResult, TestResult } from './results.ts';
import { byText, OUTSIDE, withProject, withUniqueNames } from './test-names.ts';
import { readingTraces, type TraceReader } from './trace-file.ts';
import type { FileRecord, RunRecord, TestRecord } from './worker/channel.ts';

const MAX_FAILURE_LENGTH = 20_000;

/** A test file as its runner saw it, with what its worker recorded. */
export interface FileOutcome {
  path: string;
  project: string | undefined;
  tests: TestOutcome[];
  /** Those of the file and its suites, as opposed to its tests'. */
  errors: string[];
  record: FileRecord | undefined;
  /** Whether it passed with no tests at all, as `passWithNoTests` allows. */
  isEmpty?: boolean;
}

interface TestOutcome {
  key: string | null;
  titles: string[];
  status: TestResult['status'];
  errors: string[];
}

/** Joins what the runner and the workers know. */
export function collectTests(files: readonly FileOutcome[], root: string): TestResult[] {
  const byProject = files.toSorted((a, b) => byText(a.project ?? '', b.project ?? ''));
  return readingTraces((reader) =>
    withUniqueNames(byProject.flatMap((file) => testsOf(file, pathFrom(root, file.path), reader))),
  );
}

export const pathFrom = (root: string, path: string): string =>
  relative(root, resolve(root, path)).replaceAll(sep, '/');

function testsOf(
  { project, tests, errors, record, isEmpty }: FileOutcome,
  file: string,
  reader: TraceReader,
): TestResult[] {
  const traceOf = ({ trace }: RunRecord): Trace =>
    'version' in trace ? trace : reader.brief(record!.traceFile!, trace);
  const records = new Map(record?.tests.map((test) => [test.key, test]));
  const outside: TestOutcome = {
    key: null,
    titles: [OUTSIDE],
    status: errors.length > 0 ? 'failed' : 'passed',
    errors,
  };
  // An empty file is listed, so that the gate sees that its tests are gone.
  const all = isEmpty || errors.length > 0 || records.has(null) ? [...tests, outside] : tests;

  return all.map(({ key, titles, status, errors: thrown }) => {
    const found = records.get(key);
    const failure = status === 'failed' ? (found?.failure ?? thrown.join('\n\n')) : null;
    return {
      file,
      name: redactText(withProject(project, titles.join(' > '))),
      status,
      failure: failure && excerpt(stripVTControlCharacters(failure), MAX_FAILURE_LENGTH),
      runs: found ? withVerdicts(found, status, traceOf) : [],
      ...(found?.search && { search: found.search }),
      ...(found?.judge && { judge: found.judge }),
    };
  });
}

/** A run that no check judged by itself takes the outcome of the try that made it. */
function withVerdicts(
  { key, runs, earlierTries }: TestRecord,
  status: TestResult['status'],
  traceOf: (run: RunRecord) => Trace,
): RunResult[] {
  const hasChecks = runs.some((run) => run.judgedBy === 'run');
  return runs.map((sent): RunResult => {
    const { isTrial, ...run } = { ...sent, trace: traceOf(sent) };
    if (run.judgedBy === 'run') return run;
    const { trace, attempt } = run;
    const tryPassed = earlierTries[attempt - 1] ?? status === 'passed';
    if (!isTrial) {
      return key === null || status === 'skipped' ? run : { ...run, verdict: tryPassed ? 'passed' : 'failed' };
    }
    // A trial stands alone. One that a check left out could not be judged, as in an outage.
    const trial = { ...run, judgedBy: 'run' } as const;
    if (hasChecks || trace.error?.name === 'CannotTellError') return trial;
    return { ...trial, verdict: trace.status === 'completed' ? (tryPassed ? 'passed' : null) : 'failed' };
  });
}
