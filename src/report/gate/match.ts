import { addTo } from '../../trace/values.ts';
import type { Profile, Results, TestResult } from '../results.ts';
import { idOf, isOutside, type Named, projectOf, scopeOf } from '../test-names.ts';
import { profileOf, without } from './profile.ts';

/** A test with its line of the baseline. Either may be absent. */
export interface Match extends Named {
  before: Profile | null;
  /** `null` where it made no run, or did not run whole. */
  current: Profile | null;
  /** Absent where it did not run whole. */
  test?: TestResult;
  /** The name under which the baseline has it, if that is another. */
  formerly?: Named;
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
    if (!isWhole) return { file, name, before, current: null };
    return before || current ? { file, name, before, current, test } : [];
  });
  const left = Array.from(lines.values(), (line): Match => {
    const scope = scopeOf(line);
    const isDeleted = listed.has(scope) ? !broken.has(scope) && !mayLackHooks(line) : !fileExists(line.file);
    return { ...line, isDeleted };
  });
  return [...matches, ...followRenames(matches, left)].filter(({ before, current }) => before ?? current);
}

function isPartOf(part: Profile | null, whole: Profile): boolean {
  return !part || (part.runs < whole.runs && without(part.paths, whole.paths).length === 0);
}

/** What a renamed or moved test may still have in common with its line, the surest first. */
const LIKENESSES: ((named: Named, profile: Profile | null) => unknown)[] = [
  (_, profile) => profile,
  ({ name }) => name.split(' > ').at(-1),
  ({ file }, profile) => profile && [file, profile.paths],
  ({ file }, profile) => profile && file,
];

/** Hands the lines of deleted tests to new tests, so that a new name hides no regression. Gives the lines left. */
function followRenames(matches: readonly Match[], lines: readonly Match[]): Set<Match> {
  const left = new Set(lines);
  for (const likeness of LIKENESSES) {
    const keyOf = (named: Named, profile: Profile | null): string =>
      JSON.stringify([projectOf(named), likeness(named, profile)]);
    const alike = new Map<string, Match[]>();
    for (const line of left) if (line.isDeleted) addTo(alike, keyOf(line, line.before), line);
    if (alike.size === 0) break;
    for (const match of matches) {
      const line = match.before ? undefined : alike.get(keyOf(match, match.current))?.shift();
      if (!line) continue;
      Object.assign(match, { before: line.before, formerly: line });
      left.delete(line);
    }
  }
  return left;
}
