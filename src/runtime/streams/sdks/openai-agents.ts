import { isAsyncIterable, isThenable } from '../../../util/values.ts';
import { CANCELLED, FINISHED, type StreamKind } from '../kind.ts';

/** The result of a streamed run, which goes on whether or not it is read. */
export const openaiAgentsResult: StreamKind<{ completed: PromiseLike<void>; cancelled: boolean }> = {
  matches: (value) => isAsyncIterable(value) && isThenable(value.completed),
  follow(result, { end }) {
    result.completed.then(
      () => end(result.cancelled ? CANCELLED : FINISHED),
      (error: unknown) => end({ error }),
    );
  },
  drain: async (result) => result.completed,
};
