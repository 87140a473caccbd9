// The results of SDKs that stream. Only OpenAI's says in public when it ends; the others are followed by their
// internals. Where those are not as expected, the result is left as it is and the run ends early.
import { fieldsOf } from '../../formats/fields.ts';
import { isRecord, kindOf } from '../../util/values.ts';
import type { Follower } from './result.ts';
import { replace, watchWebStream } from './streams.ts';

export function watchRunResult(result: { completed: PromiseLike<void>; cancelled: boolean }, follower: Follower): void {
  result.completed.then(() => (result.cancelled ? follower.cancel() : follower.finish()), follower.fail);
}

export function watchTextResult(result: MastraResult | { teeStream: unknown }, follower: Follower): void {
  if ('teeStream' in result) watchBranches(result, follower);
  else watchMastra(result, follower);
}

/** Gives the stream that all of the result's own are made from. */
export function watchObjectResult(result: { baseStream: ReadableStream }, follower: Follower): ReadableStream {
  const { baseStream } = result;
  // Where it cannot be replaced, this throws before the stream is locked.
  result.baseStream = baseStream;
  result.baseStream = watchParts(baseStream, follower);
  return baseStream;
}

const isFreeStream = (value: unknown): value is ReadableStream =>
  isRecord(value) && kindOf(value) === 'ReadableStream' && !value.locked;

interface MastraResult {
  _waitUntilFinished(): Promise<void>;
  status: unknown;
  error: unknown;
}

function watchMastra(result: MastraResult, follower: Follower): void {
  const end = (): void => {
    if (result.error) follower.fail(result.error);
    else if (result.status === 'canceled') follower.cancel();
    else follower.finish();
  };
  result._waitUntilFinished().then(end).catch(follower.fail);
}

/** The result of the AI SDK's `streamText` gives each reader a branch, and keeps one itself that is never cancelled. */
function watchBranches(result: object, follower: Follower): void {
  let readers = 0;
  // The readers may keep only their branches, and the run is ended once the result is collected.
  const ofBranch = {
    ...follower,
    result,
    cancel(): void {
      if (--readers === 0) follower.cancel();
    },
  };
  replace(result, 'teeStream', (proceed) => {
    const branch = follower.resume(proceed);
    if (!isFreeStream(branch)) return (follower.finish(), branch);
    readers++;
    return watchParts(branch, ofBranch);
  });
}

/** The AI SDK's streams do not fail: they tell of an error or an abort in a part, and then end as usual. */
function watchParts(stream: ReadableStream, follower: Follower): ReadableStream {
  let finish = follower.finish;
  return watchWebStream(stream, { ...follower, finish: () => finish() }, (chunk) => {
    const { type, error } = fieldsOf(fieldsOf(chunk).part ?? chunk);
    if (type === 'error') finish = () => follower.fail(error);
    else if (type === 'abort') finish = follower.cancel;
  });
}
