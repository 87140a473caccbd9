import { AsyncLocalStorage } from 'node:async_hooks';
import type * as Vitest from 'vitest';
import type { Shard } from '../results.ts';
import { type Channel, META_KEY, readChannel } from './channel.ts';
import { type Ended, startRecording, type Try } from './recorder.ts';

type Test = Vitest.RunnerTestCase;
type Suite = Vitest.RunnerTestSuite;
type Body = () => unknown;

/** `--reporter=blob` unloads our reporter, yet a merge will want the runs. Vitest 5 lets a worker see its shard. */
export function vitestChannel(): Channel | undefined {
  const channel = readChannel();
  if (channel) return channel;
  const shard = visibleShard();
  return shard && { shard };
}

function visibleShard(): Shard | undefined {
  type Worker = { config?: { coverage?: { coverageFilesDirectory?: string } } } | undefined;
  const worker = Reflect.get(globalThis, '__vitest_worker__') as Worker;
  const [, index, count] = /\.tmp-(\d+)-(\d+)$/.exec(worker?.config?.coverage?.coverageFilesDirectory ?? '') ?? [];
  return index ? { index: Number(index), count: Number(count) } : undefined;
}

/** Records the runs of the current test file. `loadSuiteApi` loads `vitest/suite`, which Vitest 3.2 and 4.0 need. */
export function recordVitest(channel: Channel, vitest: typeof Vitest, loadSuiteApi: () => Promise<unknown>): void {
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
    vitest.aroundEach((run, { task }) => tries.run(beginTry(task), run));
    // oxlint-disable-next-line no-empty-pattern -- Vitest reads this pattern to learn which fixtures are wanted.
    vitest.afterAll(({}, suite) => finish(suite));
    return;
  }

  const bodies = new WeakMap<Test, Body>();
  vitest.afterAll((suite) => finish(suite));
  vitest.beforeEach(async ({ task }) => {
    const current = beginTry(task);
    const { getFn, setFn } = (await loadSuiteApi()) as {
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
