import { join } from 'node:path';
import { toTraceError, UsageError } from '../../errors/errors.ts';
import { currentTest } from '../../runtime/host.ts';
import { circusState, type JestTest, jestTests } from '../../runtime/runners/jest.ts';
import { now } from '../../util/clock.ts';
import { isList } from '../../util/values.ts';
import { writeWhole } from '../../util/write-whole.ts';
import type { Channel, JestFileRecord } from './channel.ts';
import { collectRuns } from './file-record.ts';

interface JestGlobals {
  beforeAll(hook: () => void): void;
  afterAll(hook: () => void): void;
}

/** Hands the runs of the current test file to the reporter. */
export function reportJestRuns(channel: Channel): void {
  const { folder } = channel;
  if (folder === undefined) return;
  if (!circusState()) throw new UsageError("tracespec's reporter needs Jest's default test runner, jest-circus.");
  const jest = globalThis as unknown as JestGlobals;
  const path = join(folder, `${process.pid}-${now()}.json`);
  /** Jest has no id for a test, so it goes by its place as written, which is noted before `--randomize` shuffles. */
  const places = new Map<JestTest, number>();
  jest.beforeAll(() => jestTests().forEach(({ test }, place) => places.set(test, place)));

  const send = collectRuns(channel, {
    endedTests: () =>
      Array.from(places, ([test, place]) => ({
        test,
        key: String(place),
        earlierTries: Array.from({ length: test.invocations - 1 }, () => false),
        errors: test.errors.map((error) => toTraceError(isList(error) ? (error[0] ?? error[1]) : error).message),
      })),
    send(record) {
      const tests = jestTests().map(({ test }) => ({
        place: places.get(test)!,
        startedAt: test.startedAt,
        duration: test.duration,
      }));
      writeWhole(path, JSON.stringify({ path: currentTest().file!, tests, record } satisfies JestFileRecord));
    },
  });
  jest.afterAll(send);
}
