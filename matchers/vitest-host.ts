import type * as Vitest from 'vitest';
import type { RunnerHost } from '../src/runtime/host.ts';
import { attemptOf, inVitestTest, onFile, overlaps, testsIn, type VitestTask } from '../src/runtime/runners/vitest.ts';

type Body = () => unknown;

interface Bodies {
  getFn: (test: VitestTask) => Body | undefined;
  setFn: (test: VitestTask, body: Body) => void;
}

/** In pieces, since Vitest 5 has no such entry for a bundler to resolve. */
const SUITE_API = ['vitest', 'suite'];

/** Async contexts slow all promises, so tests get them only where they overlap or a reporter lists their runs. */
export function vitestHost(vitest: typeof Vitest, { isReported }: { isReported: boolean }): RunnerHost {
  onFile(vitest, 'beforeAll', async (file) => {
    if (isReported || testsIn(file).some(overlaps)) await followTests(vitest, file);
  });
  return {
    onFileEnd: (hook) => vitest.afterAll(() => hook()),
    onTestEnd({ task, attempt }, hook) {
      const test = task as Vitest.RunnerTestCase;
      if (test.result?.duration !== undefined || attemptOf(test) !== attempt) return false;
      try {
        test.context.onTestFinished(hook);
        return true;
      } catch {
        // Vitest refuses once the test's last hooks are running.
        return false;
      }
    },
  };
}

/** Runs each try in an async context of its own. */
async function followTests(vitest: typeof Vitest, file: VitestTask): Promise<void> {
  if ('aroundEach' in (vitest as object)) {
    const attempts = new WeakMap<VitestTask, number>();
    // `aroundEach` itself would set up automatic fixtures early, before Vitest resets the mocks that they make.
    vitest.TestRunner.getSuiteHooks(file as Vitest.RunnerTestSuite).aroundEach.unshift((run, { task }) => {
      // Vitest has not counted this try yet.
      const attempt = (attempts.get(task) ?? 0) + 1;
      attempts.set(task, attempt);
      return inVitestTest({ task, attempt }, run);
    });
    return;
  }
  // Vitest 3.2 and 4.0 have no hook around a test, so its body is wrapped instead.
  const { getFn, setFn } = (await import(/* @vite-ignore */ SUITE_API.join('/'))) as Bodies;
  for (const task of testsIn(file)) {
    const body = getFn(task);
    if (body) setFn(task, () => inVitestTest({ task, attempt: attemptOf(task) }, body));
  }
}
