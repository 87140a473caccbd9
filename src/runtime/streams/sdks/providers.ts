// The clients of OpenAI and Anthropic, whose streams are alike.
import { isAsyncIterable } from '../../../util/values.ts';
import { CANCELLED, FINISHED, type StreamKind } from '../kind.ts';
import { followIterators, replaying } from '../standard.ts';

interface Emitter extends Record<'ended' | 'aborted' | 'errored', boolean> {
  on(event: 'end', listener: () => void): unknown;
  done(): Promise<void>;
}

/** What `messages.stream()` or `runTools()` gives. It goes on whether or not it is read. */
export const providerEmitter: StreamKind<Emitter> = {
  matches: (value) => typeof value.on === 'function' && typeof value.ended === 'boolean' && 'done' in value,
  follow(emitter, { end }) {
    const onEnd = (): void => {
      if (emitter.aborted || !emitter.errored) end(emitter.aborted ? CANCELLED : FINISHED);
      else emitter.done().catch((error: unknown) => end({ error }));
    };
    emitter.on('end', onEnd);
    if (emitter.ended) onEnd();
  },
  drain: async (emitter, readAll) =>
    !emitter.ended && isAsyncIterable(emitter) ? replaying(emitter, await readAll(emitter)) : emitter.done(),
};

/** What a request with `stream: true` gives. It can be read once, and methods such as `toReadableStream()` read it too. */
export const providerStream: StreamKind<{ tee(): [AsyncIterable<unknown>, object] }> = {
  matches: (value) => isAsyncIterable(value) && typeof value.tee === 'function',
  follow(stream, watch) {
    // In some releases, `tee` goes straight to `iterator`.
    for (const key of [Symbol.asyncIterator, 'iterator']) followIterators(stream, key, watch);
  },
  async drain(stream, readAll) {
    const [ours, theirs] = stream.tee();
    return replaying(theirs, await readAll(ours));
  },
};
