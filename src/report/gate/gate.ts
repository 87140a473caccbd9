import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { isSet } from '../../trace/options.ts';
import { count } from '../../trace/preview.ts';
import { writeWhole } from '../../trace/write-whole.ts';
import { DEFAULT_BASELINE, type ReporterOptions } from '../options.ts';
import type { Comparison, Results } from '../results.ts';
import { type Baseline, printBaseline, readBaseline, updatedBaseline } from './baseline.ts';
import { compare } from './compare.ts';

export const UPDATE_VARIABLE = 'TRACESPEC_UPDATE_BASELINE';

export const HOW_TO_UPDATE = 'Run `npx tracespec diff --update` to accept these results, and commit the baseline.';

/** Results with all that the gate has to say about them. */
export interface Judged {
  /** Its problems include the gate's own. */
  results: Results;
  comparison?: Comparison;
  /** Something about the baseline that does not fail the build. */
  note?: string;
}

export interface GateSettings extends ReporterOptions {
  root: string;
  update: boolean;
  /** Whether having nothing to compare with fails the build. By default it does in CI. */
  needsBaseline?: boolean;
}

/** Compares the results of a whole suite with the baseline, or with `update` makes them the baseline. */
export function applyGate(given: Results, settings: GateSettings): Judged {
  const results = withProblem(given, hasRuns(given) ? undefined : NO_RUNS);
  const { root, baseline: file = DEFAULT_BASELINE, update, needsBaseline = isSet('CI') } = settings;
  if (file === false) return { results };
  const path = resolve(root, file);
  const shown = relative('', path);

  let baseline: Baseline | undefined;
  try {
    if (existsSync(path)) baseline = readBaseline(shown);
  } catch (error) {
    const advice = 'The baseline was left as it is: restore it, or delete it and make a new one.';
    return { results: withProblem(results, `${(error as Error).message} ${advice}`) };
  }

  if (update) {
    if (results.problems.length > 0) return { results, note: `${shown} was not updated.` };
    const exists = (name: string): boolean => existsSync(resolve(root, name));
    // From another folder, every test file would look deleted.
    const isAtRoot = results.tests.some((test) => exists(test.file));
    const next = updatedBaseline(baseline ?? { tests: [] }, results, (name) => !isAtRoot || exists(name));
    writeWhole(path, printBaseline(next));
    const failed = results.tests.filter((test) => test.status === 'failed').length;
    const leftOut = failed > 0 ? ` Nothing was accepted from ${count(failed, 'failed test')}.` : '';
    return { results, note: `Wrote ${shown}, with ${count(next.tests.length, 'test')}.${leftOut}` };
  }

  const comparison = baseline && compare(results, baseline, settings);
  const isCompared = comparison?.tests.some((test) => test.baseline && test.current);
  const hasProfiles = results.tests.some((test) => test.runs.length > 0);
  if (comparison && (isCompared || !hasProfiles)) return { results, comparison };
  const lack = comparison ? `${shown} has none of these tests` : `There is no baseline at ${shown}`;
  const words = `${lack}, so no regression can be seen. ${HOW_TO_UPDATE}`;
  const judged = needsBaseline ? { results: withProblem(results, words) } : { results, note: words };
  return comparison ? { ...judged, comparison } : judged;
}

const NO_RUNS =
  'No agent run was recorded. The tests must use `harness`, with tracespec/vitest or tracespec/jest as a set-up file.';

function hasRuns({ tests }: Results): boolean {
  return tests.some((test) => test.runs.length > 0 || test.search);
}

function withProblem(results: Results, problem: string | undefined): Results {
  if (problem === undefined || results.problems.includes(problem)) return results;
  return { ...results, problems: [...results.problems, problem] };
}

/** Whether the build fails: for a failed test, a regression or a problem. */
export function fails({ results, comparison }: Judged): boolean {
  return (
    results.problems.length > 0 ||
    results.tests.some((test) => test.status === 'failed') ||
    (comparison?.tests.some((test) => test.regressions.length > 0) ?? false)
  );
}
