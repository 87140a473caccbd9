import { join } from 'node:path';
import { toTraceError, UsageError } from '../../errors/errors.ts';
import { now } from '../../util/clock.ts';
import { isList } from '../../util/values.ts';
import { writeWhole } from '../../util/write-whole.ts';
import type { Channel, JestDrop } from './channel.ts';
import { startRecording } from './recorder.ts';

interface Test {
  type: 'test';
  name: string;
  concurrent: boolean;
  invocations: number;
  startedAt?: number | null;
  duration?: number | null;
  errors: unknown[];
}

interface Block {
  type: 'describeBlock';
  name: string;
  children: (Block | Test)[];
}

interface CircusState {
  rootDescribeBlock: Block;
  currentlyRunningTest?: Test | null;
}

interface JestGlobals {
  beforeAll(hook: () => void): void;
  afterAll(hook: () => void): void;
  expect: {
    getState(): {
      testPath: string;
      currentTestIdentity?(): Test | undefined;
      currentConcurrentTestName?(): string | undefined;
    };
  };
}

/** Records the runs of the current test file. */
export function recordJest(channel: Channel): void {
  const { folder } = channel;
  if (folder === undefined) return;
  const jest = globalThis as unknown as JestGlobals;
  const path = join(folder, `${process.pid}-${now()}.json`);
  /** Jest has no id for a test, so it goes by its place as written, which is noted before `--randomize` shuffles. */
  const places = new Map<Test, number>();
  jest.beforeAll(() => listTests().forEach(({ test }, place) => places.set(test, place)));
  let concurrentByName: Map<string, Test> | undefined;

  function currentTest(): Test | undefined {
    const expectState = jest.expect.getState();
    const known = expectState.currentTestIdentity?.();
    if (known) return known;
    // Earlier releases give a concurrent test's name alone.
    concurrentByName ??= new Map(
      listTests().flatMap(({ test, titles }) => (test.concurrent ? [[titles.join(' '), test]] : [])),
    );
    const name = expectState.currentConcurrentTestName?.();
    const running = circusState().currentlyRunningTest;
    return (name ? concurrentByName.get(name) : undefined) ?? (running && !running.concurrent ? running : undefined);
  }

  const send = startRecording<Test>(channel, {
    currentTry() {
      const test = currentTest();
      return test && { test, attempt: Math.max(1, test.invocations) };
    },
    endedTests: () =>
      Array.from(places, ([test, place]) => ({
        test,
        key: String(place),
        earlierTries: Array.from({ length: test.invocations - 1 }, () => false),
        errors: test.errors.map((error) => toTraceError(isList(error) ? (error[0] ?? error[1]) : error).message),
      })),
    send(record) {
      const tests = listTests().map(({ test }) => ({
        place: places.get(test)!,
        startedAt: test.startedAt,
        duration: test.duration,
      }));
      writeWhole(path, JSON.stringify({ path: jest.expect.getState().testPath, tests, record } satisfies JestDrop));
    },
  });
  jest.afterAll(send);
}

function listTests(block = circusState().rootDescribeBlock, above: string[] = []): { test: Test; titles: string[] }[] {
  return block.children.flatMap((child) => {
    const titles = [...above, child.name];
    return child.type === 'test' ? { test: child, titles } : listTests(child, titles);
  });
}

/** Jest tells a set-up file neither a test's suites nor its try, but its runner keeps both on the global object. */
function circusState(): CircusState {
  const key = Object.getOwnPropertySymbols(globalThis).find((symbol) => symbol.description === 'JEST_STATE_SYMBOL');
  if (!key) throw new UsageError("tracespec's reporter needs Jest's default test runner, jest-circus.");
  return Reflect.get(globalThis, key) as CircusState;
}
