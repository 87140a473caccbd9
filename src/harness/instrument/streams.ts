// A stream does its work in the async context of its reader, so each read has to step back into the run.
import { isThenable } from '../../trace/values.ts';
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

interface Emitter {
  on?: (event: string, listener: () => void) => unknown;
  errored?: unknown;
  /** Node's streams. */
  readableEnded?: boolean;
  destroyed?: boolean;
  /** The SDKs' helpers, such as `messages.stream()`. */
  ended?: boolean;
  aborted?: boolean;
  done?: () => Promise<void>;
}

/** False for anything but an emitter that says when it ends. No `error` listener is added: that would swallow errors. */
export function watchEmitter(stream: object, follower: Follower): boolean {
  const emitter = stream as Emitter;
  if (typeof emitter.on !== 'function') return false;
  if (typeof emitter.readableEnded === 'boolean') {
    const onClose = (): void => {
      if (emitter.readableEnded) follower.finish();
      else if (emitter.errored && (emitter.errored as Error).name !== 'AbortError') follower.fail(emitter.errored);
      else follower.cancel();
    };
    for (const key of ['_read', '_transform', '_flush', '_destroy']) replace(stream, key, follower.resume);
    emitter.on('end', follower.finish);
    emitter.on('close', onClose);
    if (emitter.destroyed) onClose();
    return true;
  }
  if (typeof emitter.ended !== 'boolean') return false;
  const onEnd = (): void => {
    if (emitter.aborted) follower.cancel();
    else if (emitter.errored) emitter.done?.().catch(follower.fail);
    else follower.finish();
  };
  emitter.on('end', onEnd);
  if (emitter.ended) onEnd();
  return true;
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
