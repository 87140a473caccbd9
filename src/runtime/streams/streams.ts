// A stream does its work in the async context of its reader, so each read has to step back into the run.
import type { Readable } from 'node:stream';
import { isThenable } from '../../util/values.ts';
import type { Follower } from './result.ts';

type Method = (...params: unknown[]) => unknown;

/** Gives one object its own version of a method, which keeps its identity, class and private fields. */
export function replace(target: object, key: PropertyKey, around: (proceed: () => unknown) => unknown): void {
  const method = (target as Record<PropertyKey, Method | undefined>)[key];
  if (!method) return;
  const value = (...params: unknown[]): unknown => around(() => method.apply(target, params));
  Object.defineProperty(target, key, { value, writable: true, configurable: true });
}

/** A generator, synchronous or not, or any other iterator. */
export function watchIterator(iterator: Iterator<unknown> | AsyncIterator<unknown>, follower: Follower): void {
  const failed = (error: unknown): never => {
    follower.fail(error);
    throw error;
  };
  for (const [key, onDone] of [
    ['next', follower.finish],
    ['throw', follower.finish],
    ['return', follower.cancel],
  ] as const) {
    const stepped = (step: unknown): unknown => {
      if ((step as IteratorResult<unknown> | undefined)?.done) onDone();
      return step;
    };
    replace(iterator, key, (proceed) => {
      let step;
      try {
        step = follower.resume(proceed);
      } catch (error) {
        failed(error);
      }
      return isThenable(step) ? step.then(stepped, failed) : stepped(step);
    });
  }
  // Without `return`, a loop that breaks would leave no sign.
  iterator.return ??= (value: unknown) => (follower.cancel(), Promise.resolve({ done: true, value }));
}

export function watchIterable(iterable: AsyncIterable<unknown>, follower: Follower): void {
  const open = (proceed: () => unknown): unknown => {
    const iterator = follower.resume(proceed) as AsyncIterator<unknown>;
    watchIterator(iterator, follower);
    // The reader may keep only the iterator, and the run is ended once the iterable is collected.
    return Object.defineProperty(iterator, Symbol('source'), { value: iterable });
  };
  replace(iterable, Symbol.asyncIterator, open);
  // The `tee` of an SDK's `Stream` may go straight to this.
  if ('tee' in iterable && 'controller' in iterable) replace(iterable, 'iterator', open);
}

/** No `error` listener is added: that would swallow errors. */
export function watchNodeStream(stream: Readable, follower: Follower): void {
  const onClose = (): void => {
    if (stream.readableEnded) follower.finish();
    else if (stream.errored && stream.errored.name !== 'AbortError') follower.fail(stream.errored);
    else follower.cancel();
  };
  for (const key of ['_read', '_transform', '_flush', '_destroy']) replace(stream, key, follower.resume);
  stream.on('end', follower.finish);
  stream.on('close', onClose);
  if (stream.destroyed) onClose();
}

interface Helper {
  on(event: 'end', listener: () => void): unknown;
  done(): Promise<void>;
  ended: boolean;
  aborted: boolean;
  errored: boolean;
}

export function watchHelper(helper: Helper, follower: Follower): void {
  const onEnd = (): void => {
    if (helper.aborted) follower.cancel();
    else if (helper.errored) helper.done().catch(follower.fail);
    else follower.finish();
  };
  helper.on('end', onEnd);
  if (helper.ended) onEnd();
}

/** A web stream cannot be followed in place, so this gives one of the same class that holds no chunk of its own. */
export function watchWebStream(
  source: ReadableStream,
  follower: Follower,
  onChunk?: (chunk: unknown) => void,
): ReadableStream {
  const type = isByteStream(source) ? 'bytes' : undefined;
  const reader = source.getReader();
  const passing = {
    type,
    async pull(controller: ReadableStreamDefaultController & { byobRequest?: ReadableStreamBYOBRequest | null }) {
      let step;
      try {
        step = await follower.resume(() => reader.read());
      } catch (error) {
        follower.fail(error);
        throw error;
      }
      if (!step.done) {
        onChunk?.(step.value);
        return controller.enqueue(step.value);
      }
      follower.finish();
      controller.close();
      controller.byobRequest?.respond(0);
    },
    cancel(reason: unknown) {
      // First, since cancelling also ends a read that is under way, as if the stream had finished.
      follower.cancel();
      return follower.resume(() => reader.cancel(reason));
    },
  };
  const stream = new ReadableStream(passing as never, { highWaterMark: 0 });
  return Object.setPrototypeOf(stream, Object.getPrototypeOf(source) as object) as ReadableStream;
}

/** Only asking for such a reader tells. */
function isByteStream(stream: ReadableStream): boolean {
  try {
    stream.getReader({ mode: 'byob' }).releaseLock();
    return true;
  } catch {
    return false;
  }
}
