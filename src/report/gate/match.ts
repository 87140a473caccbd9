import type { Profile, Results, TestResult } from '../results.ts';
import { byFile, idOf, isOutside, type Named, scopeOf } from '../test-names.ts';
import { profileOf, without } from './profile.ts';

/** A test with its line of the baseline. Either may be absent. */
export interface Match extends Named {
  before: Profile | null;
  /** `null` where it made no run, or did not run whole. */
  current: Profile | null;
  /** Absent where it did not run whole. */
  test?: TestResult;
  isDeleted?: boolean;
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
  const scopes = (has: (test: TestResult) => boolean): Set<string> => new Set(results.tests.filter(has).map(scopeOf));
  const listed = scopes(() => true);
  const filtered = scopes((test) => test.status === 'skipped');
  // A file that failed to load lists none of its tests, and they are not thereby deleted.
  const broken = scopes((test) => isOutside(test) && test.status === 'failed');
  /** The hooks of a suite do not run once a filter has skipped all its tests. */
  const mayLackHooks = (named: Named): boolean => isOutside(named) && filtered.has(scopeOf(named));

  const matches = results.tests.flatMap((test): Match | [] => {
    const { file, name, status } = test;
    const before = lines.get(idOf(test))?.before ?? null;
    lines.delete(idOf(test));
    const current = profileOf(test.runs);
    const isWhole = status !== 'skipped' && !(before && mayLackHooks(test) && isPartOf(current, before));
    if (!isWhole) return before ? { file, name, before, current: null } : [];
    return before || current ? { file, name, before, current, test } : [];
  });
  const left = Array.from(lines.values(), (line): Match => {
    const scope = scopeOf(line);
    const isDeleted = listed.has(scope) ? !broken.has(scope) && !mayLackHooks(line) : !fileExists(line.file);
    return { ...line, isDeleted };
  });
  return [...matches, ...left].sort(byFile);
}

function isPartOf(part: Profile | null, whole: Profile): boolean {
  return !part || (part.runs < whole.runs && without(part.paths, whole.paths).length === 0);
}
