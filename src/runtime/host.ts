// What tracespec knows of the test runner that it runs in, and how it fails a test from outside an assertion.
import { shared } from '../util/shared.ts';
import type { CurrentTest, ListedTest, TestTry } from './runners/current-test.ts';
import { currentJestTest, type JestTest, listJestTests } from './runners/jest.ts';
import { currentVitestTest, listVitestTests, type VitestTask } from './runners/vitest.ts';

/** The hooks of a runner, which its set-up file registers for each test file. A hook fails by throwing. */
export interface RunnerHost {
  /** Calls the hook when this try ends. Returns false if it cannot, as when the try has ended already. */
  onTestEnd(test: TestTry, hook: () => void): boolean;
  onFileEnd(hook: () => void): void;
}

/** A failure that is waiting for its test to end. */
export interface PendingFailure {
  dismiss(): void;
}

/** The test that was running when `watchTest` was called. */
export interface TestWatch {
  /**
   * Unless it is dismissed, the error fails the test when that ends, and `onFailed` is called then. It fails the file
   * if the test has ended already or is not known. With no host it is a warning, and fails the process when that exits.
   */
  fail(error: Error, onFailed?: () => void): PendingFailure;
}

interface Failure {
  error: Error;
  onFailed: (() => void) | undefined;
  test: TestTry | undefined;
}

interface HostState {
  host?: RunnerHost;
  /** Whether the host's file has yet to end. */
  isFileOpen: boolean;
  readonly failures: Set<Failure>;
  readonly cleanups: (() => void)[];
  /** The failures that no host could take. */
  processFailures?: Set<Failure>;
}

const hostState = (): HostState => shared('host', () => ({ isFileOpen: false, failures: new Set(), cleanups: [] }));

export function registerHost(host: RunnerHost): void {
  const state = Object.assign(hostState(), { host, isFileOpen: true });
  host.onFileEnd(() => {
    state.isFileOpen = false;
    cleanUp();
    throwFirst([...state.failures]);
  });
}

/** Whether a set-up file is there to fail the current test or its file. */
export function hasHost(): boolean {
  const { host, isFileOpen } = hostState();
  return isFileOpen || (host !== undefined && currentVitestTest()?.test !== undefined);
}

/** Works without a set-up file too, except that Vitest's concurrent tests are then not told apart. */
export function currentTest(): CurrentTest {
  return (
    currentVitestTest() ??
    currentJestTest() ?? { file: process.argv[1], fileRun: globalThis, titles: undefined, test: undefined }
  );
}

/** Every test of the current file, skipped ones too. */
export const testsOfFile = (): ListedTest[] | undefined => listVitestTests() ?? listJestTests();

/** Call it while the test is running. It adds no hook until something fails. */
export function watchTest(): TestWatch {
  const { test } = currentTest();
  return {
    fail(error, onFailed) {
      const { host, isFileOpen, failures } = hostState();
      const failure = { error, onFailed, test };
      const failTest = (): void => throwFirst([...failures].filter((other) => isSameTry(other.test, test)));
      const isTaken = (test !== undefined && host?.onTestEnd(test, failTest)) || isFileOpen;
      if (!isTaken) process.emitWarning(error);
      const pending = isTaken ? failures : processFailures();
      pending.add(failure);
      return { dismiss: () => void pending.delete(failure) };
    },
  };
}

/** Whether a test has yet to end. Vitest keeps that in `result`, and Jest in `status`. */
export function isRunning({ task }: TestTry): boolean {
  const { result, status } = task as Partial<VitestTask & JestTest>;
  return result ? result.state === 'run' : !status;
}

/** Cleans up when the current test ends, or else when its file does, or the process. */
export function afterTest(cleanup: () => void): void {
  const { host, isFileOpen, cleanups } = hostState();
  const { test } = currentTest();
  if (test !== undefined && host?.onTestEnd(test, cleanup)) return;
  if (cleanups.push(cleanup) === 1 && !isFileOpen) process.once('exit', cleanUp);
}

function cleanUp(): void {
  for (const cleanup of hostState().cleanups.splice(0)) cleanup();
}

export const isSameTry = (a: TestTry | undefined, b: TestTry | undefined): boolean =>
  a?.task === b?.task && a?.attempt === b?.attempt;

function throwFirst(due: readonly Failure[]): void {
  for (const failure of due) {
    hostState().failures.delete(failure);
    failure.onFailed?.();
  }
  if (due[0]) throw due[0].error;
}

function processFailures(): Set<Failure> {
  const state = hostState();
  if (state.processFailures) return state.processFailures;
  const failures = (state.processFailures = new Set());
  process.once('exit', () => {
    if (failures.size > 0) process.exitCode ||= 1;
  });
  return failures;
}
