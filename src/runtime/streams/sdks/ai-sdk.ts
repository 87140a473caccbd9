// The AI SDK does not say in public when a result ends, so its results are followed by their internals.
import { fieldsOf } from '../../../formats/fields.ts';
import { isRecord, overriding } from '../../../util/values.ts';
import type { AgentEnding } from '../../with-run.ts';
import { CANCELLED, FINISHED, type StreamKind, type Watch, wrapMethod } from '../kind.ts';
import { followWebStream, webStream } from '../standard.ts';

/** These streams do not fail: they tell of an error or an abort in a part, and then end as usual. */
function followParts(stream: ReadableStream, watch: Watch, onCancel = watch.end): ReadableStream {
  let told: AgentEnding | undefined;
  const end: Watch['end'] = (ending) => (ending === CANCELLED ? onCancel(ending) : watch.end(told ?? ending));
  return followWebStream(stream, { ...watch, end }, (chunk) => {
    const { type, error } = fieldsOf(fieldsOf(chunk).part ?? chunk);
    if (type === 'error') told ??= { error };
    else if (type === 'abort') told ??= CANCELLED;
  });
}

/** The result of `streamText` gives each reader a branch, and keeps one itself that is never cancelled. */
export const aiSdkText: StreamKind<{ consumeStream(): Promise<void> }> = {
  matches: (value) => typeof value.consumeStream === 'function' && 'teeStream' in value,
  follow(result, watch) {
    let readers = 0;
    wrapMethod(result, 'teeStream', (proceed) => {
      const branch = watch.resume(proceed);
      if (isRecord(branch) && webStream.matches(branch) && !branch.locked) {
        readers++;
        return followParts(branch as never, watch, () => --readers === 0 && watch.end(CANCELLED));
      }
      watch.end(FINISHED);
      return branch;
    });
  },
  drain: (result) => result.consumeStream(),
};

/** The result of `streamObject` does its work only while one of its streams is read. All are made from `baseStream`. */
export const aiSdkObject: StreamKind<Record<'baseStream' | 'partialObjectStream', ReadableStream>> = {
  matches: (value) => 'partialObjectStream' in value,
  follow(result, watch) {
    const { baseStream } = result;
    // Where it cannot be replaced, this throws before the stream is locked.
    result.baseStream = baseStream;
    result.baseStream = followParts(baseStream, watch);
  },
  drain: async (result, readAll) =>
    overriding(result, { partialObjectStream: await webStream.drain(result.partialObjectStream, readAll) }),
};
