import { fieldsOf } from '../../../formats/fields.ts';
import { CANCELLED, FINISHED, type StreamKind } from '../kind.ts';

interface MastraResult {
  consumeStream(): Promise<void>;
  fullStream?: AsyncIterable<unknown>;
  _waitUntilFinished(): Promise<void>;
  status: unknown;
  error: unknown;
}

/** It is drained by its public members, which also serves an AI SDK result whose internals have changed. */
export const mastraResult: StreamKind<MastraResult> = {
  matches: (value) => typeof value.consumeStream === 'function',
  follow(result, { end }) {
    result._waitUntilFinished().then(
      () => end(result.error ? { error: result.error } : result.status === 'canceled' ? CANCELLED : FINISHED),
      (error: unknown) => end({ error }),
    );
  },
  async drain(result, readAll) {
    await result.consumeStream();
    const { fullStream } = result;
    const failure = fullStream && (await readAll(fullStream)).map(fieldsOf).find(({ type }) => type === 'error');
    if (failure) throw fieldsOf(failure.payload ?? failure).error;
  },
};
