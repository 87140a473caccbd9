import type * as Vitest from 'vitest';
import { onFile, testsIn } from '../../runtime/runners/vitest.ts';
import { type Channel, META_KEY } from './channel.ts';
import { type EndedTest, collectRuns } from './file-record.ts';

type Test = Vitest.RunnerTestCase;

/** Spares every test a timer. */
const NO_TIMEOUT = 0;

/** Hands the runs of the current test file to the reporter. */
export function reportVitestRuns(channel: Channel, vitest: typeof Vitest): void {
  /** For each try of a test, how many errors it had when the try began. */
  const errorsAtStart = new Map<Test, number[]>();
  let file: Vitest.RunnerTestSuite;

  function ended(test: Test): EndedTest {
    const counts = errorsAtStart.get(test) ?? [];
    const errors = test.result?.state === 'fail' ? (test.result.errors ?? []) : [];
    return {
      test,
      key: test.id,
      earlierTries: counts.slice(1).map((after, place) => after === counts[place]),
      errors: [...new Set(errors.map((error) => error.message))],
    };
  }

  const send = collectRuns(channel, {
    endedTests: () => (testsIn(file) as Test[]).map(ended),
    send: (record) => void Object.assign(file.meta, { [META_KEY]: JSON.stringify(record) }),
  });
  vitest.beforeEach(({ task }) => {
    errorsAtStart.set(task, [...(errorsAtStart.get(task) ?? []), task.result?.errors?.length ?? 0]);
  }, NO_TIMEOUT);
  onFile(vitest, 'afterAll', (suite) => {
    file = suite as Vitest.RunnerTestSuite;
    send();
  });
}
