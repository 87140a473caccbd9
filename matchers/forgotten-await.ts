import { type Begun, runner } from '../src/harness/must-be-awaited.ts';

function assertFinished(assertions: readonly Begun[]): void {
  const loose = assertions.filter(({ isAwaited, isSettled }) => !isAwaited || !isSettled);
  for (const { controller } of loose) controller.abort();
  const [first] = loose;
  if (!first) return;
  if (first.isAwaited) first.error.message += ' If it is awaited, give the test a longer timeout.';
  throw first.error;
}

interface VitestTask {
  concurrent?: boolean | undefined;
  suite?: VitestTask | undefined;
}

interface VitestHooks {
  afterAll(hook: () => void): void;
  onTestFinished(hook: (context: { task: VitestTask }) => void): void;
}

const overlapsOthers = (task: VitestTask | undefined): boolean =>
  task !== undefined && (task.concurrent === true || overlapsOthers(task.suite));

/** Fails a Vitest test that leaves an async assertion behind. Tests without one pay nothing. */
export function guardVitest(hooks: VitestHooks): void {
  // Vitest cannot say which of several concurrent tests is asserting, so their assertions fail the file instead.
  const ofFile = new Set<Begun>();
  hooks.afterAll(() => assertFinished([...ofFile]));
  runner().onBegin = (begun) => {
    ofFile.add(begun);
    try {
      hooks.onTestFinished(({ task }) => {
        if (!overlapsOthers(task) && ofFile.delete(begun)) assertFinished([begun]);
      });
    } catch {
      // Outside a test, it stays the file's.
    }
  };
}

interface JestGlobals {
  afterEach(hook: () => void): void;
  afterAll(hook: () => void): void;
  expect: { getState(): { currentTestIdentity?(): unknown; currentConcurrentTestName?(): unknown } };
}

/** The same for Jest. */
export function guardJest(): void {
  const jest = globalThis as unknown as JestGlobals;
  const owners = new Map<Begun, unknown>();
  const currentTest = (): unknown => {
    const state = jest.expect.getState();
    return state.currentTestIdentity?.() ?? state.currentConcurrentTestName?.();
  };
  runner().onBegin = (begun) => owners.set(begun, currentTest());
  jest.afterEach(() => {
    const own = [...owners.keys()].filter((begun) => owners.get(begun) === currentTest());
    for (const begun of own) owners.delete(begun);
    assertFinished(own);
  });
  // Jest 29 runs no hook after a concurrent test.
  jest.afterAll(() => assertFinished([...owners.keys()]));
}
