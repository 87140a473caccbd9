import { existsSync, realpathSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { REDACTED } from '../../redact/credentials.ts';
import type { ListedTest } from '../../runtime/runners/current-test.ts';
import type { Recording } from './recording.ts';
import type { UsageLine } from './usage-log.ts';

/** `unknown`: a test that did not run may need it. */
export type RecordingUse = 'used' | 'unused' | 'unknown';

export interface FoundRecording {
  path: string;
  /** Absent where it is damaged. */
  recording: Pick<Recording, 'spec' | 'test'> | undefined;
}

type Titles = readonly string[] | undefined;

/** Judges recordings by the usage log of a test command. One is unused only on the runner's word, or if its spec is gone. */
export function judgeByUsage(
  log: readonly UsageLine[],
  all: readonly FoundRecording[],
): (found: FoundRecording) => RecordingUse {
  const replayed = new Set<string>();
  const looked = new Set<string>();
  const listings = new Map<string, ListedTest[]>();
  for (const line of log) {
    if (line.type === 'replayed') replayed.add(real(line.path));
    else if (line.spec === undefined) continue;
    else if (line.type === 'looked') looked.add(testId(real(line.spec), line.titles));
    // Projects may share a spec, and each lists it.
    else listings.set(real(line.spec), [...(listings.get(real(line.spec)) ?? []), ...line.tests]);
  }
  const owners = new Set(all.map((found) => testId(specOf(found), found.recording?.test)));
  const notRun = [...listings.values()].flat().filter((test) => !test.passed);

  function isUnused(spec: string, titles: Titles): boolean {
    const isOwner = (test: ListedTest): boolean => JSON.stringify(test.titles) === JSON.stringify(titles);
    // A test that has moved to another file still replays its old recording.
    if (!existsSync(spec)) return !notRun.some(isOwner);
    const tests = listings.get(spec);
    const isTitleKnown = titles !== undefined && !titles.some((title) => title.includes(REDACTED));
    if (!tests) return isTitleKnown && looked.has(testId(spec, titles));
    if (!isTitleKnown) return tests.every((test) => test.passed);
    if (tests.some(isOwner)) return tests.filter(isOwner).every((test) => test.passed);
    // Its test is gone, unless it was renamed to one that did not run and has no recording under its new title.
    return tests.every((test) => test.passed || owners.has(testId(spec, test.titles)));
  }

  return (found) => {
    if (replayed.has(real(found.path))) return 'used';
    const spec = specOf(found);
    return spec !== undefined && isUnused(spec, found.recording?.test) ? 'unused' : 'unknown';
  };
}

const specOf = ({ path, recording }: FoundRecording): string | undefined =>
  recording?.spec === undefined ? undefined : real(resolve(dirname(path), recording.spec));

const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);

const testId = (spec: string | undefined, titles: Titles): string => JSON.stringify([spec, titles]);
