/** As much as the runner says of the test that is running. */
interface TestName {
  file: string | undefined;
  /** The titles of its suites, then its own. */
  titles: readonly string[] | undefined;
}

interface VitestTask {
  type: string;
  name: string;
  concurrent?: boolean;
  suite?: VitestTask;
}

interface Runners {
  __vitest_worker__?: { filepath?: string; current?: VitestTask };
  [JEST]?: {
    state?: { testPath?: string; currentTestName?: string; currentConcurrentTestName?(): string | undefined };
  };
}

const JEST = Symbol.for('$$jest-matchers-object');

export function currentTest(): TestName {
  const { __vitest_worker__: vitest, [JEST]: jest } = globalThis as Runners;
  if (vitest) {
    const { filepath, current } = vitest;
    // Among concurrent tests, `current` is merely the one that started last.
    return { file: filepath, titles: current?.type === 'test' && !current.concurrent ? titlesOf(current) : undefined };
  }
  const title = jest?.state?.currentConcurrentTestName?.() ?? jest?.state?.currentTestName;
  return { file: jest?.state?.testPath ?? process.argv[1], titles: title === undefined ? undefined : [title] };
}

function titlesOf(task: VitestTask | undefined): string[] {
  return task?.name ? [...titlesOf(task.suite), task.name] : [];
}
