import type { CurrentTest } from '../../runtime/runners/current-test.ts';
import { shared } from '../../util/shared.ts';
import type { Mode } from './options.ts';

/** The runs that would otherwise have one file name. Tests share a count if they have one title, or none. */
interface Count {
  mode: Mode;
  total: number;
  byTest: Map<object, { attempt: number; runs: number; numbers: number[] }>;
}

/** Numbers the runs with this id within one run of a spec file. Every try of a test gets the numbers of its first. */
export function nextOccurrence(id: string, mode: Mode, { fileRun, test }: CurrentTest): number {
  const count = countFor(fileRun, id, mode);
  if (!test) return ++count.total;

  const earlier = count.byTest.get(test.task);
  const runs = earlier?.attempt === test.attempt ? earlier.runs : 0;
  const numbers = earlier?.numbers ?? [];
  count.byTest.set(test.task, { attempt: test.attempt, runs: runs + 1, numbers });
  return (numbers[runs] ??= ++count.total);
}

function countFor(fileRun: object, id: string, mode: Mode): Count {
  const byFile = shared('recording-counts', () => new WeakMap<object, Map<string, Count>>());
  const counts = byFile.get(fileRun) ?? new Map<string, Count>();
  byFile.set(fileRun, counts);
  // A test that changes the mode is making the same runs again.
  if (counts.get(id)?.mode !== mode) counts.set(id, { mode, total: 0, byTest: new Map() });
  return counts.get(id)!;
}
