// The streams of the language, the web and Node.
import type { Readable } from 'node:stream';
import { isAsyncIterable, isThenable, kindOf, overriding } from '../../util/values.ts';
import { CANCELLED, FINISHED, type StreamKind, type Watch, wrapMethod } from './kind.ts';

/** A stored trace holds a stream's chunks in its place. */
const withChunks = (stream: object, chunks: unknown[]): object =>
  Object.defineProperty(stream, 'toJSON', { value: () => chunks, configurable: true });

async function* replay(chunks: Iterable<unknown, unknown>): AsyncGenerator<unknown, unknown> {
  return yield* chunks;
}

/** Gives a stream of the same class that holds no chunk of its own. */
export function followWebStream(
  source: ReadableStream,
  watch: Watch,
  onChunk?: (chunk: unknown) => void,
): ReadableStream {
  const reader = source.getReader();
  const fail = (error: unknown): never => {
    watch.end({ error });
    throw error;
  };
  const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
    const step = await watch.resume(() => reader.read()).catch(fail);
    if (step.done) {
      watch.end(FINISHED);
      return controller.close();
    }
    onChunk?.(step.value);
    controller.enqueue(step.value);
  };
  const cancel = (reason: unknown): Promise<void> => {
    // First, since cancelling also ends a read that is under way, as if the stream had finished.
    watch.end(CANCELLED);
    return watch.resume(() => reader.cancel(reason));
  };
  return withClassOf(source, new ReadableStream({ pull, cancel }, { highWaterMark: 0 }));
}

const withClassOf = <Value extends object>(original: Value, copy: Value): Value =>
  Object.setPrototypeOf(copy, Object.getPrototypeOf(original) as object) as Value;

export const webStream: StreamKind<ReadableStream> = {
  matches: (value) => kindOf(value) === 'ReadableStream',
  needsCopy: true,
  follow: followWebStream,
  async drain(stream, readAll) {
    const chunks = await readAll(stream);
    return withChunks(withClassOf(stream, ReadableStream.from(chunks)), chunks);
  },
};

export const response: StreamKind<Response> = {
  matches: (value) => kindOf(value) === 'Response' && Boolean(value.body) && !value.bodyUsed,
  needsCopy: true,
  follow(original, watch) {
    const { body, url, redirected, type } = original;
    const copy = new Response(followWebStream(body!, watch), original);
    Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected }, type: { value: type } });
    return withClassOf(original, copy);
  },
  async drain(original) {
    await original.clone().arrayBuffer();
  },
};

export const nodeStream: StreamKind<Readable> = {
  matches: (value) => isAsyncIterable(value) && typeof value.readableEnded === 'boolean',
  // No `error` listener is added: that would swallow errors.
  follow(stream, watch) {
    const onEnd = (): void => {
      const { readableEnded, errored: error } = stream;
      watch.end(readableEnded ? FINISHED : error && error.name !== 'AbortError' ? { error } : CANCELLED);
    };
    for (const key of ['_read', '_transform', '_flush', '_destroy']) wrapMethod(stream, key, watch.resume);
    stream.on('end', onEnd).on('close', onEnd);
    if (stream.destroyed) onEnd();
  },
  async drain(stream, readAll) {
    const chunks = await readAll(stream);
    return withChunks(process.getBuiltinModule('node:stream').Readable.from(chunks), chunks);
  },
};

function followIterator(iterator: Iterator<unknown> | AsyncIterator<unknown>, watch: Watch): void {
  // Without `return`, a loop that breaks would leave no sign.
  iterator.return ??= (value: unknown) => Promise.resolve({ done: true, value });
  for (const key of ['next', 'throw', 'return']) {
    wrapMethod(iterator, key, (proceed, [given]) => {
      const stepped = (step: unknown): unknown => {
        if ((step as IteratorResult<unknown> | undefined)?.done) watch.end(key === 'return' ? CANCELLED : FINISHED);
        return step;
      };
      const failed = (error: unknown): never => {
        // A reader may leave by throwing its own error in, as `Readable.from` does when a client hangs up.
        watch.end(key === 'throw' && error === given ? CANCELLED : { error });
        throw error;
      };
      try {
        const step = watch.resume(proceed);
        return isThenable(step) ? step.then(stepped, failed) : stepped(step);
      } catch (error) {
        return failed(error);
      }
    });
  }
}

/** Synchronous or not. What it returns, often the final answer, is kept beside what it yields. */
export const generator: StreamKind<AsyncGenerator> = {
  matches: (value) => ['Generator', 'AsyncGenerator'].includes(kindOf(value)),
  follow: followIterator,
  async drain(original, readAll) {
    let returned: unknown;
    async function* read(): AsyncGenerator {
      returned = yield* original;
    }
    function* again(): Generator<unknown, unknown> {
      yield* chunks;
      return returned;
    }
    const chunks = await readAll(read());
    return withChunks(isAsyncIterable(original) ? replay(again()) : again(), chunks);
  },
};

/** Follows each iterator that a method of the stream gives. */
export function followIterators(stream: object, key: PropertyKey, watch: Watch): void {
  wrapMethod(stream, key, (proceed) => {
    const iterator = watch.resume(proceed) as AsyncIterator<unknown>;
    if (iterator !== stream) followIterator(iterator, watch);
    return iterator;
  });
}

/** An SDK's stream has more to offer than its chunks, such as `finalMessage()`, so all else still reaches it. */
export const replaying = (stream: object, chunks: unknown[]): object =>
  overriding(stream, { [Symbol.asyncIterator]: () => replay(chunks), toJSON: () => chunks });

export const asyncIterable: StreamKind<AsyncIterable<unknown> & Partial<AsyncIterator<unknown>>> = {
  matches: isAsyncIterable,
  follow(stream, watch) {
    if (typeof stream.next === 'function') followIterator(stream as AsyncIterator<unknown>, watch);
    followIterators(stream, Symbol.asyncIterator, watch);
  },
  drain: async (stream, readAll) => replaying(stream, await readAll(stream)),
};
