import { currentTest, isSameTry, type RunnerHost } from '../src/runtime/host.ts';
import type { TestTry } from '../src/runtime/runners/current-test.ts';
import type { JestTest } from '../src/runtime/runners/jest.ts';

export interface JestHooks {
  afterEach(hook: () => void): void;
  afterAll(hook: () => void): void;
}

/** Jest runs no hook after a concurrent test, so there the failure of one is left to its file. */
export function jestHost(jest: JestHooks): RunnerHost {
  const hooks = new Map<() => void, TestTry>();
  const lastEnded = new WeakMap<object, number>();
  jest.afterEach(() => {
    const { test } = currentTest();
    if (!test) return;
    lastEnded.set(test.task, test.attempt);
    const due = [...hooks.keys()].filter((hook) => isSameTry(hooks.get(hook), test));
    for (const hook of due) hooks.delete(hook);
    for (const hook of due) hook();
  });
  return {
    onFileEnd: (hook) => jest.afterAll(hook),
    onTestEnd(test, hook) {
      const willEnd = !(test.task as JestTest).concurrent && test.attempt > (lastEnded.get(test.task) ?? 0);
      if (willEnd) hooks.set(hook, test);
      return willEnd;
    },
  };
}
