import { siteOf } from '../src/check/statistics/causes.ts';
import { UsageError } from '../src/trace/errors.ts';
import { shared } from '../src/trace/shared.ts';
import { isRecord } from '../src/trace/values.ts';

/** An async assertion that a test has begun. */
interface Begun {
  /** Made where the assertion was, so that its stack points there. */
  readonly error: Error;
  readonly controller: AbortController;
  isAwaited: boolean;
  isSettled: boolean;
}

/** How the runner's set-up file learns of each one. */
const runner = (): { onBegin?: (begun: Begun) => void } => shared('async-assertions', () => ({}));

/** Notes when it, or a promise chained from it, is awaited. */
class Watched<Value> extends Promise<Value> {
  begun: Begun | undefined;

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<Next = Value, Caught = never>(
    onValue?: ((value: Value) => Next | PromiseLike<Next>) | null,
    onError?: ((error: unknown) => Caught | PromiseLike<Caught>) | null,
  ): Promise<Next | Caught> {
    // `await` passes both handlers. The runners chain their own steps one handler at a time.
    if (onValue && onError && this.begun) this.begun.isAwaited = true;
    const { begun } = this;
    const next = super.then(onValue, onError);
    // Vitest makes its error in the step that it chains on, long after the test's own frames are gone.
    const step = begun && onValue && !onError ? locating(next, begun.error) : next;
    return Object.assign(step, { begun });
  }
}

function locating<Value>(promise: Promise<Value>, site: Error): Promise<Value> {
  return promise.then(undefined, (thrown: unknown) => Promise.reject(located(thrown, site)));
}

/** Gives an error that points at no code of the user's the frames of the assertion. */
function located(thrown: unknown, site: Error): unknown {
  if (isRecord(thrown) && typeof thrown.stack === 'string' && siteOf(thrown) === undefined) {
    const frames = site.stack?.slice(site.stack.search(/\n\s+at /)) ?? '';
    Reflect.set(thrown, 'stack', `${String(thrown.name)}: ${String(thrown.message)}${frames}`);
  }
  return thrown;
}

/** Starts an async assertion. If its test ends first, the signal is aborted and the test fails. */
export function mustBeAwaited<Result>(name: string, start: (ended: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const result = start(controller.signal);
  const { onBegin } = runner();
  if (!onBegin) return result;

  const error = new UsageError(`The test ended without waiting for ${name}. Write \`await expect(...).${name}(...)\`.`);
  const begun = { error, controller, isAwaited: false, isSettled: false };
  onBegin(begun);
  const watched = new Watched<Result>((resolve, reject) => {
    // Once its test has failed for it, a late result would only land on another test.
    const unlessEnded =
      <Outcome>(settle: (outcome: Outcome) => void) =>
      (outcome: Outcome): void => {
        begun.isSettled = true;
        if (!controller.signal.aborted) settle(outcome);
      };
    result.then(unlessEnded(resolve), (thrown) => unlessEnded(reject)(located(thrown, error)));
  });
  return Object.assign(watched, { begun });
}

function requireFinished(assertions: readonly Begun[]): void {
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
  hooks.afterAll(() => requireFinished([...ofFile]));
  runner().onBegin = (begun) => {
    ofFile.add(begun);
    try {
      hooks.onTestFinished(({ task }) => {
        if (!overlapsOthers(task) && ofFile.delete(begun)) requireFinished([begun]);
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
    requireFinished(own);
  });
  // Jest 29 runs no hook after a concurrent test.
  jest.afterAll(() => requireFinished([...owners.keys()]));
}
