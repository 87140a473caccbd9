import { existsSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { firstFew } from '../../check/verdict.ts';
import { isSet } from '../../errors/options.ts';
import { count } from '../../util/format.ts';
import { writeWhole } from '../../util/write-whole.ts';
import { DEFAULT_BASELINE, DEFAULT_RESULTS } from '../options.ts';
import { type Comparison, type GateOptions, isAboutAgent, type Results } from '../results.ts';
import { labelOf } from '../test-names.ts';
import { type Baseline, printBaseline, readBaseline, updatedBaseline } from './baseline.ts';
import { compare, lacksRecording } from './compare.ts';
import { matchTests } from './match.ts';

/** Results with all that the gate has to say about them. */
export interface Judged {
  /** Its problems include the gate's own. */
  results: Results;
  comparison?: Comparison;
  /** What became of the baseline, or what to do about it. */
  note?: string;
}

export interface GateSettings extends GateOptions {
  root: string;
  /** Where the results are kept. */
  files: readonly string[];
  update: boolean;
  /** Whether having nothing to compare with fails the build. By default it does in CI. */
  needsBaseline?: boolean;
}

/** Compares the results of a whole suite with the baseline, or with `update` makes them the baseline. */
export function applyGate(given: Results, settings: GateSettings): Judged {
  const results = withProblem(given, hasRuns(given) ? undefined : NO_RUNS);
  const { root, baseline: file = DEFAULT_BASELINE, update, needsBaseline = isSet('CI') } = settings;
  const unrecorded = results.tests.filter(lacksRecording).length;
  const recordAgain = unrecorded > 0 && `${count(unrecorded, 'test')} had no recording to replay. ${RECORD_AGAIN}`;
  if (file === false) return { results, ...(recordAgain && { note: recordAgain }) };
  const path = resolve(root, file);
  const shown = relative('', path) || '.';

  let baseline: Baseline | undefined;
  try {
    if (existsSync(path)) baseline = readBaseline(shown);
  } catch (error) {
    const advice = 'The baseline was left as it is: restore it, or delete it and make a new one.';
    return { results: withProblem(results, `${(error as Error).message} ${advice}`) };
  }

  if (update) {
    if (results.problems.length > 0) return { results, note: `${shown} was not updated.` };
    const next = updatedBaseline(matchTests(baseline ?? [], results, fileExistsIn(results, root)));
    writeWhole(path, printBaseline(next));
    const failed = results.tests.filter((test) => test.status === 'failed').length;
    const leftOut = failed > 0 ? ` Nothing was accepted from ${count(failed, 'failed test')}.` : '';
    return { results, note: `Wrote ${shown}, with ${count(next.length, 'test')}.${leftOut}` };
  }

  const advice = howToAccept(settings.files, shown);
  const comparison = baseline && compare(matchTests(baseline, results, fileExistsIn(results, root)), settings);
  // Until every test has run to its end, there is nothing to accept.
  if (recordAgain) return { results, ...(comparison && { comparison }), note: recordAgain };
  const gone = comparison ? describeGone(comparison, advice) : [];
  if (comparison && gone.length > 0 && isSet('CI')) return { results: gone.reduce(withProblem, results), comparison };
  if (comparison && hasRegressions(comparison)) return { results, comparison, note: advice };
  const ran = comparison?.tests.filter((test) => test.current) ?? [];
  if (comparison && (ran.length === 0 || ran.some((test) => test.baseline))) {
    return { results, comparison, ...(gone.length > 0 && { note: advice }) };
  }
  if (!hasRuns(results)) return { results };
  const lack = comparison ? `${shown} has none of these tests` : `There is no baseline at ${shown}`;
  const message = `${lack}, so no regression can be seen. ${advice}`;
  const judged = needsBaseline ? { results: withProblem(results, message) } : { results, note: message };
  return comparison ? { ...judged, comparison } : judged;
}

/** A renamed test or case is a new one, so a regression that came with its new name would otherwise go unseen. */
function describeGone({ tests }: Comparison, advice: string): string[] {
  const kinds = {
    test: tests.filter((test) => test.isGone).map(labelOf),
    case: tests.flatMap((test) => test.goneCases?.map((name) => `${labelOf(test)} > ${name}`) ?? []),
  };
  return Object.entries(kinds).flatMap(([noun, gone]) => {
    const lack = `The baseline has ${count(gone.length, noun)} that the suite no longer has, after a rename or a deletion.`;
    return gone.length > 0 ? `${lack} ${advice} Gone: ${firstFew(gone, String, 3).join('; ')}` : [];
  });
}

/** Tells whether a test file still exists. From another folder, every one would look deleted. */
function fileExistsIn({ tests }: Results, root: string): (file: string) => boolean {
  const exists = (file: string): boolean => existsSync(resolve(root, file));
  return tests.some((test) => exists(test.file)) ? exists : () => true;
}

function howToAccept(files: readonly string[], baseline: string): string {
  const paths = files.map((file) => relative('', file));
  const args = [
    ...(paths.join() === DEFAULT_RESULTS ? [] : paths),
    ...(baseline === DEFAULT_BASELINE ? [] : ['--baseline', baseline]),
    '--update',
  ].map((word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  return `Run \`npx tracespec diff ${args.join(' ')}\` to accept these results, and commit the baseline.`;
}

const RECORD_AGAIN = 'Run the tests outside CI with TRACESPEC_MODE unset, and commit the recordings.';

const NO_RUNS =
  'No agent run was recorded. Either no test that ran uses `harness`, or tracespec/vitest or tracespec/jest is not a set-up file.';

function hasRuns({ tests }: Results): boolean {
  return tests.some(isAboutAgent);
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
    (comparison !== undefined && hasRegressions(comparison))
  );
}

const hasRegressions = ({ tests }: Comparison): boolean => tests.some((test) => test.regressions.length > 0);
