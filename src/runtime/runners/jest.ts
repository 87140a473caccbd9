// Reads Jest's state from its globals, so that it needs neither an import of Jest nor a set-up file.
import type { CurrentTest, ListedTest } from './current-test.ts';

export interface JestTest {
  type: 'test';
  name: string;
  concurrent: boolean;
  invocations: number;
  status?: string | null;
  startedAt?: number | null;
  duration?: number | null;
  errors: unknown[];
}

interface Block {
  type: 'describeBlock';
  name: string;
  children: (Block | JestTest)[];
}

interface CircusState {
  rootDescribeBlock: Block;
  currentlyRunningTest?: JestTest | null;
}

interface ExpectState {
  testPath?: string;
  currentTestName?: string;
  currentTestIdentity?(): JestTest | undefined;
  currentConcurrentTestName?(): string | undefined;
}

const EXPECT = Symbol.for('$$jest-matchers-object');

export function currentJestTest(): CurrentTest | undefined {
  const state = (globalThis as { [EXPECT]?: { state?: ExpectState } })[EXPECT]?.state;
  if (state?.testPath === undefined) return undefined;
  const title = state.currentConcurrentTestName?.() ?? state.currentTestName;
  const task = state.currentTestIdentity?.() ?? runningTest(state.currentConcurrentTestName?.());
  return {
    file: state.testPath,
    // Jest gives each file a realm of its own.
    fileRun: globalThis,
    titles: title === undefined ? undefined : [title],
    // Jest 29 starts a concurrent test before it counts the try.
    test: task && { task, attempt: Math.max(1, task.invocations) },
  };
}

export function listJestTests(): ListedTest[] | undefined {
  if (!circusState()) return undefined;
  return jestTests().map(({ test, titles }) => ({
    titles: [titles.join(' ')],
    passed: test.status === 'done' && test.errors.length === 0,
  }));
}

/** Earlier releases give a concurrent test's name alone. */
function runningTest(name: string | undefined): JestTest | undefined {
  const named = name && jestTests().find(({ test, titles }) => test.concurrent && titles.join(' ') === name);
  const running = circusState()?.currentlyRunningTest;
  return named ? named.test : running && !running.concurrent ? running : undefined;
}

/** Every test of the file, skipped ones too. */
export function jestTests(
  block = circusState()?.rootDescribeBlock,
  above: string[] = [],
): { test: JestTest; titles: string[] }[] {
  return (block?.children ?? []).flatMap((child) => {
    const titles = [...above, child.name];
    return child.type === 'test' ? { test: child, titles } : jestTests(child, titles);
  });
}

/** Jest tells a set-up file neither a test's suites nor its try, but its default runner keeps both in a global. */
export function circusState(): CircusState | undefined {
  const key = Object.getOwnPropertySymbols(globalThis).find((symbol) => symbol.description === 'JEST_STATE_SYMBOL');
  return key && (Reflect.get(globalThis, key) as CircusState);
}
