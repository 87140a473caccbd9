import { AsyncLocalStorage } from 'node:async_hooks';
import type * as Vitest from 'vitest';
import { type Channel, META_KEY } from './channel.ts';
import { type Ended, startRecording, type Try } from './recorder.ts';

type Test = Vitest.RunnerTestCase;
type Suite = Vitest.RunnerTestSuite;
type Body = () => unknown;

/** Spares every test two timers. */
const NO_TIMEOUT = 0;
/** Named apart from its import, since Vitest 5 has no such entry for a bundler to resolve. */
const SUITE_API = 'vitest/suite';

/** Records the runs of the current test file. */
export function recordVitest(channel: Channel, vitest: typeof Vitest): void {
  const tries = new AsyncLocalStorage<Try<Test>>();
  /** For each try of a test, how many errors it had when the try began. */
  const errorsAtStart = new Map<Test, number[]>();
  let file: Suite;
  let serialTry: Try<Test> | undefined;

  function begin(test: Test): Try<Test> {
    const counts = [...(errorsAtStart.get(test) ?? []), test.result?.errors?.length ?? 0];
    errorsAtStart.set(test, counts);
    return { test, attempt: counts.length };
  }

  function ended(test: Test): Ended<Test> {
    const counts = errorsAtStart.get(test) ?? [];
    const errors = test.result?.state === 'fail' ? (test.result.errors ?? []) : [];
    return {
      test,
      key: test.id,
      earlierTries: counts.slice(1).map((after, place) => after === counts[place]),
      errors: [...new Set(errors.map((error) => error.message))],
    };
  }

  const send = startRecording(channel, {
    currentTry: () => tries.getStore() ?? (serialTry?.test.result?.duration === undefined ? serialTry : undefined),
    endedTests: () => testsIn(file).map(ended),
    send: (record) => void Object.assign(file.meta, { [META_KEY]: JSON.stringify(record) }),
  });
  const finish = (suite: unknown): void => {
    file = suite as Suite;
    send();
  };
  const beginTry = (test: Test): Try<Test> => {
    const current = begin(test);
    // This covers work that has left the test's async context, such as a request to a server started earlier.
    serialTry = overlaps(test) ? undefined : current;
    return current;
  };

  if ('aroundEach' in (vitest as object)) {
    vitest.aroundEach((run, { task }) => tries.run(beginTry(task), run), NO_TIMEOUT);
    // oxlint-disable-next-line no-empty-pattern -- Vitest reads this pattern to learn which fixtures are wanted.
    vitest.afterAll(({}, suite) => finish(suite));
    return;
  }

  // Vitest 3.2 and 4.0 have no hook around a test, so its body is wrapped instead.
  const bodies = new WeakMap<Test, Body>();
  vitest.afterAll((suite) => finish(suite));
  vitest.beforeEach(async ({ task }) => {
    const current = beginTry(task);
    const { getFn, setFn } = (await import(/* @vite-ignore */ SUITE_API)) as {
      getFn: (test: Test) => Body;
      setFn: (test: Test, body: Body) => void;
    };
    const body = bodies.get(task) ?? getFn(task);
    bodies.set(task, body);
    setFn(task, () => tries.run(current, body));
  });
}

function overlaps(task: Test | Suite | undefined): boolean {
  return task !== undefined && (task.concurrent === true || overlaps(task.suite));
}

function testsIn(suite: Suite): Test[] {
  return suite.tasks.flatMap((task) => (task.type === 'suite' ? testsIn(task) : task));
}
