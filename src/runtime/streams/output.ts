import type * as Streams from 'node:stream';
import { fieldsOf } from '../../formats/fields.ts';
import { lazyLibrary } from '../../util/library.ts';
import { nextTurn } from '../../util/timers.ts';
import { isAsyncIterable, kindOf, overriding } from '../../util/values.ts';
import type { Run } from '../run.ts';
import { promiseFieldsOf, streamFieldsOf, streamKindOf, withFields } from './stream-kind.ts';

const nodeStreams = lazyLibrary<typeof Streams>('node:stream');

type Output = Record<string, unknown>;

/**
 * An agent that returns a stream has not done its work until the stream is read. This reads it to its end,
 * and gives a value that the test can still read. Any other value is returned as it is.
 */
export async function finishOutput(output: Output, run: Run): Promise<object> {
  switch (streamKindOf(output)) {
    case undefined:
      return finishFields(output, run);
    case 'response':
      await (output as unknown as Response).clone().arrayBuffer();
      return output;
    case 'text result':
      await (output.consumeStream as () => unknown)();
      // Such a stream does not fail: it tells of an error in a part.
      for (const part of isAsyncIterable(output.fullStream) ? await read(output.fullStream, run) : []) {
        const { type, payload } = fieldsOf(part);
        if (type === 'error') throw fieldsOf(payload ?? part).error;
      }
      return output;
    case 'object result':
      return overriding(output, { partialObjectStream: await finishOutput(output.partialObjectStream as Output, run) });
    case 'run result':
      await output.completed;
      return output;
    case 'helper':
      if (!output.ended && isAsyncIterable(output)) break;
      await (output.done as () => unknown)();
      return output;
    case 'iterator':
      if (kindOf(output).endsWith('Generator')) return finishGenerator(output as unknown as AsyncGenerator, run);
      break;
    case 'iterable': {
      if (typeof output.tee !== 'function') break;
      // An SDK's stream can be read once, and its methods, such as `toReadableStream()`, read it too.
      const [ours, theirs] = (output.tee as () => [AsyncIterable<unknown>, object])();
      return readableAgain(theirs, await read(ours, run));
    }
  }
  return readableAgain(output, await read(output as unknown as AsyncIterable<unknown>, run));
}

async function finishFields(output: Output, run: Run): Promise<Output> {
  // Together, since one may wait for room in another.
  const finishing = streamFieldsOf(output).map(
    async ([key, stream]) => [key, await finishOutput(stream, run)] as const,
  );
  const replaced = (await Promise.all(finishing)).filter(([key, finished]) => finished !== output[key]);
  await noteOpenPromises(output, run);
  return replaced.length > 0 ? withFields(output, Object.fromEntries(replaced)) : output;
}

/** `{ id, answer: work() }` is returned before its work is done. It is not awaited, since it may never settle. */
async function noteOpenPromises(output: Output, run: Run): Promise<void> {
  const open = new Map(promiseFieldsOf(output));
  if (open.size === 0) return;
  for (const [key, promise] of open)
    promise.then(
      () => open.delete(key),
      () => {},
    );
  await nextTurn();
  for (const key of open.keys()) {
    run.emitUnseen(`the agent returned before the promise in its "${key}" had resolved. Await it.`);
  }
}

async function read(stream: AsyncIterable<unknown>, run: Run): Promise<unknown[]> {
  const chunks = [];
  for await (const chunk of stream) {
    chunks.push(chunk);
    // Chunks that are ready at once never let the timer of `limits.ms` fire.
    run.emit({ type: 'progress' });
    if (run.stopped) break;
  }
  return chunks;
}

/** What a generator returns, often the final answer, is kept beside what it yields. */
async function finishGenerator(generator: AsyncGenerator, run: Run): Promise<object> {
  let returned: unknown;
  const chunks = await read(
    (async function* () {
      returned = yield* generator;
    })(),
    run,
  );
  const again = (function* () {
    yield* chunks;
    return returned;
  })();
  return withChunks(isAsyncIterable(generator) ? replay(again) : again, chunks);
}

async function* replay(chunks: Iterable<unknown, unknown>): AsyncGenerator<unknown, unknown> {
  return yield* chunks;
}

const withChunks = (stream: object, chunks: readonly unknown[]): object =>
  Object.defineProperty(stream, 'toJSON', { value: () => chunks, configurable: true });

function readableAgain(stream: object, chunks: readonly unknown[]): object {
  if (kindOf(stream) === 'ReadableStream') return withChunks(ReadableStream.from(chunks), chunks);
  if ('pipe' in stream) return withChunks(nodeStreams().Readable.from(chunks), chunks);

  // An SDK's stream has more to offer than its chunks, such as `finalMessage()`, so all else still reaches it.
  return overriding(stream, { [Symbol.asyncIterator]: () => replay(chunks), toJSON: () => chunks });
}
