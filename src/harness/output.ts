import type * as Streams from 'node:stream';
import { lazyLibrary } from '../trace/library.ts';
import { isRecord, isThenable, kindOf, overriding } from '../trace/values.ts';

const nodeStreams = lazyLibrary<typeof Streams>('node:stream');

/**
 * An agent that returns a stream has not done its work until the stream is read. This reads it to its end,
 * and gives a value that the test can still read. Any other value is returned as it is.
 */
export async function finishOutput(output: unknown, signal: () => AbortSignal): Promise<unknown> {
  if (!isRecord(output)) return output;
  // The AI SDK's and Mastra's results keep their own copy for each reader.
  if (typeof output.consumeStream === 'function') {
    await (output.consumeStream as () => unknown)();
    return output;
  }
  if (kindOf(output) === 'Response') {
    await (output as unknown as Response).clone().arrayBuffer();
    return output;
  }
  // The AI SDK's `streamObject` does its work only while one of its streams is read.
  if ('partialObjectStream' in output) {
    return overriding(output, { partialObjectStream: await finishOutput(output.partialObjectStream, signal) });
  }
  if (!(Symbol.asyncIterator in output)) {
    // OpenAI's `runTools` goes on by itself.
    if (typeof output.finalContent === 'function') await (output.done as () => unknown)();
    return output;
  }

  const chunks: unknown[] = [];
  const stop = signal();
  for await (const chunk of output as unknown as AsyncIterable<unknown>) {
    chunks.push(chunk);
    if (stop.aborted) break;
  }
  // The OpenAI Agents SDK's result finishes its run a little after its last event.
  if (isThenable(output.completed)) await output.completed;
  return readableAgain(output, chunks);
}

async function* replay(chunks: readonly unknown[]): AsyncGenerator<unknown, void> {
  yield* chunks;
}

function readableAgain(stream: object, chunks: readonly unknown[]): object {
  const saved = { toJSON: { value: () => chunks, configurable: true } };
  const kind = kindOf(stream);
  if (kind === 'ReadableStream') return Object.defineProperties(ReadableStream.from(chunks), saved);
  if (kind === 'AsyncGenerator') return Object.defineProperties(replay(chunks), saved);
  if ('pipe' in stream) return Object.defineProperties(nodeStreams().Readable.from(chunks), saved);

  // An SDK's stream has more to offer than its chunks, such as `finalMessage()`, so all else still reaches it.
  return overriding(stream, { [Symbol.asyncIterator]: () => replay(chunks), toJSON: () => chunks });
}
