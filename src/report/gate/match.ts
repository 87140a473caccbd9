import type { Profile, Results, TestResult } from '../results.ts';
import { byFile, fileOf, idOf, isOutside, type Named, scopeOf } from '../test-names.ts';
import { profileOf, without } from './profile.ts';

/** A test with its line of the baseline. Either may be absent. */
export interface Match extends Named {
  before: Profile | null;
  /** `null` where it made no run, or did not run whole. */
  current: Profile | null;
  /** Absent where it did not run whole. */
  test?: TestResult;
  /** Whether the results show that no test has this file and name any more. */
  isGone?: boolean;
}

/** Gives each test its line, and each line that is left a match of its own. */
export function matchTests(
  baseline: readonly (Named & Profile)[],
  results: Results,
  fileExists: (file: string) => boolean,
): Match[] {
  const lines = new Map(
    baseline.map(({ file, name, ...before }) => [idOf({ file, name }), { file, name, before, current: null }]),
  );
  const filesWith = (has: (test: TestResult) => boolean): Set<string> => new Set(results.tests.filter(has).map(fileOf));
  const listedFiles = filesWith(() => true);
  const listedScopes = new Set(results.tests.map(scopeOf));
  const filtered = filesWith((test) => test.status === 'skipped');
  // A file that failed to load lists none of its tests, and they are not thereby deleted.
  const broken = filesWith((test) => isOutside(test) && test.status === 'failed');
  /** The hooks of a suite do not run once a filter has skipped all its tests. */
  const mayLackHooks = (named: Named): boolean => isOutside(named) && filtered.has(fileOf(named));

  function isGone(line: Named): boolean {
    const file = fileOf(line);
    if (!listedFiles.has(file)) return !fileExists(line.file);
    // The file may have run without the line's project.
    if (!results.hasAllProjects && !listedScopes.has(scopeOf(line))) return false;
    return !broken.has(file) && !mayLackHooks(line);
  }

  const matches = results.tests.flatMap((test): Match | [] => {
    const { file, name, status } = test;
    const before = lines.get(idOf(test))?.before ?? null;
    lines.delete(idOf(test));
    const current = profileOf(test.runs);
    const isWhole = status !== 'skipped' && !(before && mayLackHooks(test) && isPartOf(current, before));
    if (!isWhole) return before ? { file, name, before, current: null } : [];
    return before || current ? { file, name, before, current, test } : [];
  });
  const left = Array.from(lines.values(), (line): Match => ({ ...line, isGone: isGone(line) }));
  return [...matches, ...left].sort(byFile);
}

function isPartOf(part: Profile | null, whole: Profile): boolean {
  return !part || (part.runs < whole.runs && without(part.paths, whole.paths).length === 0);
}
