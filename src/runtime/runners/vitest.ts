// Reads Vitest's state from its worker's global, so that it needs neither an import of Vitest nor a set-up file.
import { AsyncLocalStorage } from 'node:async_hooks';
import { shared } from '../../util/shared.ts';
import type { CurrentTest, ListedTest, TestTry } from './current-test.ts';

export interface VitestTask {
  type: string;
  name: string;
  concurrent?: boolean | undefined;
  suite?: VitestTask | undefined;
  file?: VitestTask | undefined;
  tasks?: VitestTask[];
  result?: { state?: string; retryCount?: number; repeatCount?: number; duration?: number } | undefined;
}

interface VitestWorker {
  filepath?: string;
  /** Among concurrent tests, merely the one that started last. */
  current?: VitestTask;
  config?: { coverage?: { coverageFilesDirectory?: string } };
}

export const vitestWorker = (): VitestWorker | undefined =>
  Reflect.get(globalThis, '__vitest_worker__') as VitestWorker | undefined;

const context = (): AsyncLocalStorage<TestTry> => shared('vitest-test', () => new AsyncLocalStorage());

/** Makes `work`, and all that it starts, belong to this try. */
export const inVitestTest = <Result>(test: TestTry, work: () => Result): Result => context().run(test, work);

export function currentVitestTest(): CurrentTest | undefined {
  const worker = vitestWorker();
  if (!worker) return undefined;
  const { filepath, current } = worker;
  return {
    file: filepath,
    fileRun: current?.file ?? worker,
    titles: current?.type === 'test' && !current.concurrent ? titlesOf(current) : undefined,
    test: context().getStore() ?? serialTry(current),
  };
}

/** This also covers work outside the test's async context, such as a request to a server started earlier. */
function serialTry(current: VitestTask | undefined): TestTry | undefined {
  return current?.type === 'test' && !overlaps(current) ? { task: current, attempt: attemptOf(current) } : undefined;
}

export function listVitestTests(): ListedTest[] | undefined {
  const file = vitestWorker()?.current?.file;
  return file && testsIn(file).map((test) => ({ titles: titlesOf(test), passed: test.result?.state === 'pass' }));
}

/** Vitest does not start `retryCount` anew with each repeat. */
export const attemptOf = ({ result }: VitestTask): number => 1 + (result?.retryCount ?? 0) + (result?.repeatCount ?? 0);

export const overlaps = (task: VitestTask | undefined): boolean =>
  task !== undefined && (task.concurrent === true || overlaps(task.suite));

const titlesOf = (task: VitestTask | undefined): string[] => (task?.name ? [...titlesOf(task.suite), task.name] : []);

/** Every test of a file or suite, skipped ones too. */
export const testsIn = (suite: VitestTask): VitestTask[] =>
  (suite.tasks ?? []).flatMap((task) => (task.type === 'suite' ? testsIn(task) : task));

type FileHooks = Record<'beforeAll' | 'afterAll', (hook: (first: never, second: never) => unknown) => void>;

/** Adds a hook that is given the file. Since Vitest 4.1, which also brought `aroundEach`, fixtures come first. */
export function onFile(vitest: object, when: keyof FileHooks, hook: (file: VitestTask) => unknown): void {
  const add = (vitest as FileHooks)[when];
  // oxlint-disable-next-line no-empty-pattern -- Vitest reads this pattern to learn which fixtures are wanted.
  if ('aroundEach' in vitest) add(({}: object, file: VitestTask) => hook(file));
  else add((file: VitestTask) => hook(file));
}
