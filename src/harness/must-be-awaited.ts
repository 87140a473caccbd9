import { siteOf } from '../check/statistics/causes.ts';
import { toTraceError, UsageError } from '../errors/errors.ts';
import { hasHost, type PendingFailure, watchTest } from '../runtime/host.ts';
import { isRecord } from '../util/values.ts';

/**
 * Starts an async assertion. If its test ends first, the signal is aborted and the test fails. The test also fails if
 * the assertion does and nothing handles that.
 */
export function mustBeAwaited<Result>(
  name: string,
  start: (ended: AbortSignal) => Promise<Result>,
  usage = `expect(...).${name}(...)`,
): Promise<Result> {
  const controller = new AbortController();
  const result = start(controller.signal);
  if (!hasHost()) return result;

  const watch = watchTest();
  const advice = `The test ended without waiting for ${name}. Write \`await ${usage}\`.`;
  const unfinished = new UsageError(`${advice} If it is awaited, give the test a longer timeout.`);
  const running = watch.fail(unfinished, () => controller.abort());
  const settled = new Promise<Result>((resolve) => {
    const settle = (): void => {
      running.dismiss();
      // Once its test has failed for it, a late result would only land on another test.
      if (!controller.signal.aborted) resolve(result);
    };
    result.then(settle, settle);
  });
  return new AssertionPromise(settled, {
    locate: (thrown) => locate(thrown, unfinished),
    failUnhandled(thrown) {
      const error = new UsageError(`${advice} It failed:\n\n${toTraceError(thrown).message}`);
      copyFrames(unfinished, error);
      return watch.fail(error);
    },
  });
}

interface RejectionHandlers {
  locate(thrown: unknown): void;
  failUnhandled(thrown: unknown): PendingFailure;
}

/**
 * Follows an assertion through the steps that a runner chains on, since only they make the error and apply `.not`.
 * A rejection at the end of the chain is unhandled. The runners' own reports of those name no test, and can be off.
 */
class AssertionPromise<Value> extends Promise<Value> {
  static override readonly [Symbol.species] = Promise;
  readonly #handlers: RejectionHandlers;
  #hasNextStep = false;
  #unhandled: PendingFailure | undefined;

  constructor(source: Promise<Value>, handlers: RejectionHandlers) {
    super((resolve) => resolve(source));
    this.#handlers = handlers;
    void super.then(undefined, (thrown: unknown) => {
      handlers.locate(thrown);
      if (!this.#hasNextStep) this.#unhandled = handlers.failUnhandled(thrown);
    });
  }

  // oxlint-disable-next-line unicorn/no-thenable -- it is a promise
  override then<Next = Value, Caught = never>(
    onValue?: ((value: Value) => Next | PromiseLike<Next>) | null,
    onError?: ((error: unknown) => Caught | PromiseLike<Caught>) | null,
  ): Promise<Next | Caught> {
    this.#hasNextStep = true;
    this.#unhandled?.dismiss();
    return new AssertionPromise(super.then(onValue, onError), this.#handlers);
  }
}

/** Gives an error that points at no code of the user's the frames of the assertion. */
function locate(thrown: unknown, site: Error): void {
  if (isRecord(thrown) && typeof thrown.stack === 'string' && siteOf(thrown) === undefined) copyFrames(site, thrown);
}

function copyFrames(from: Error, to: { name?: unknown; message?: unknown }): void {
  const frames = from.stack?.slice(from.stack.search(/\n\s+at /)) ?? '';
  Reflect.set(to, 'stack', `${String(to.name)}: ${String(to.message)}${frames}`);
}
