import { siteOf } from '../check/statistics/causes.ts';
import { UsageError } from '../errors/errors.ts';
import { shared } from '../util/shared.ts';
import { isRecord } from '../util/values.ts';

/** An async assertion that a test has begun. */
export interface Begun {
  /** Made where the assertion was, so that its stack points there. */
  readonly error: Error;
  readonly controller: AbortController;
  isAwaited: boolean;
  isSettled: boolean;
}

/** How the runner's set-up file learns of each one. */
export const runner = (): { onBegin?: (begun: Begun) => void } => shared('async-assertions', () => ({}));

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
export function mustBeAwaited<Result>(
  name: string,
  start: (ended: AbortSignal) => Promise<Result>,
  usage = `expect(...).${name}(...)`,
): Promise<Result> {
  const controller = new AbortController();
  const result = start(controller.signal);
  const { onBegin } = runner();
  if (!onBegin) return result;

  const error = new UsageError(`The test ended without waiting for ${name}. Write \`await ${usage}\`.`);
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
