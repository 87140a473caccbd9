import type { Trace } from '../trace/trace.ts';
import { abridged, ABRIDGED_CHARACTERS } from './abridge.ts';
import type { RunResult, TestResult } from './results.ts';
import { isAbridged, readingTraces, wholeSize } from './trace-file.ts';

const MB = 1_000_000;

/** The page is one string, here and in the browser, and images do not shrink when they are compressed. */
const PAGE_ROOM = 128 * MB;

/** Few of the large runs that passed are ever opened, yet they would take most of the time to compress. */
const LARGE_RUN = MB;
const ROOM_FOR_LARGE_PASSES = 4 * MB;

/** The tests with the traces that the page embeds. Those that fit are whole, failures first, and the rest abridged. */
export function withPageTraces(tests: readonly TestResult[], pageRoom = PAGE_ROOM): TestResult[] {
  const rankOf = ({ verdict }: RunResult, { status }: TestResult): number =>
    verdict === 'failed' ? 0 : verdict === 'passed' && status !== 'failed' ? 2 : 1;
  const ranked = tests.flatMap((test) => test.runs.map((run) => ({ run, rank: rankOf(run, test) })));
  ranked.sort((a, b) => a.rank - b.rank);

  let [room, roomForLargePasses] = [pageRoom, ROOM_FOR_LARGE_PASSES];
  const shown = new Map<RunResult, Trace>();
  readingTraces((reader) => {
    for (const { run, rank } of ranked) {
      const { trace } = run;
      const size = wholeSize(trace);
      const isLargePass = rank === 2 && size > LARGE_RUN;
      if (size <= room && !(isLargePass && size > roomForLargePasses)) {
        room -= size;
        if (isLargePass) roomForLargePasses -= size;
        shown.set(run, reader.whole(trace));
      } else if (room < ABRIDGED_CHARACTERS) {
        shown.set(run, abridged(reader.whole(trace), 0));
      } else {
        room -= ABRIDGED_CHARACTERS;
        shown.set(run, isAbridged(trace) ? trace : abridged(trace));
      }
    }
  });
  return tests.map((test) => ({ ...test, runs: test.runs.map((run) => ({ ...run, trace: shown.get(run)! })) }));
}
