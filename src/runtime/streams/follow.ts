// Follows what an agent returns until its work is done. Nothing here reads ahead of the caller.
import { isPromise, isRecord, isThenable, overriding, unknown } from '../../util/values.ts';
import { streamFieldsOf, streamKindOf, withFields } from './find.ts';
import { CANCELLED, type Watch } from './kind.ts';

/** Whatever can still report a result's end holds its `end` function, so once that is collected, the result was dropped. */
const unfinished = new FinalizationRegistry((watch: Watch) => watch.end(CANCELLED));

/** Calls `watch.end` once. Gives what the caller gets: the result itself, wherever it can be followed in place. */
export function followResult(result: unknown, watch: Watch): unknown {
  const end: Watch['end'] = (ending) => unfinished.unregister(end) && watch.end(ending);
  unfinished.register(end, watch, end);
  const once = { resume: watch.resume, end };
  return isThenable(result) ? followPromise(result, once) : followValue(result, once);
}

function followPromise(result: PromiseLike<unknown>, watch: Watch): unknown {
  // Listening beside the caller would mark a rejection as handled, although the caller may never look at it.
  const follow = (promise: Promise<unknown>): Promise<unknown> =>
    promise.then(
      (value) => followValue(value, watch),
      (error: unknown) => {
        watch.end({ error });
        throw error;
      },
    );
  if (isPromise(result)) return Object.assign(follow(result), Object.fromEntries(Object.entries(result)));

  // An SDK's promise has methods of its own, and does its work only when `then` is called.
  let followed: Promise<unknown> | undefined;
  const settled = (): Promise<unknown> =>
    (followed ??= follow(new Promise((resolve, reject) => void watch.resume(() => result.then(resolve, reject)))));
  const members: Record<string, unknown> = {};
  for (const name of ['then', 'catch', 'finally'] as const) {
    if (name in result) members[name] = (...params: []) => settled()[name as 'then'](...params);
  }
  const { withResponse } = result as { withResponse?: () => unknown };
  if (withResponse) members.withResponse = () => settled().then(() => withResponse.call(result));
  return overriding(result, members);
}

function followValue(value: unknown, watch: Watch): unknown {
  try {
    if (isRecord(value)) {
      const kind = streamKindOf(value);
      if (kind) return kind.follow(value, watch) ?? value;
      const [key, stream] = streamFieldsOf(value)[0] ?? [];
      if (key) return withFields(value, [[key, followValue(stream, watch) as object]]);
    }
  } catch {
    // A frozen stream, or an SDK's result with other internals, cannot be followed, and is the caller's as it is.
  }
  watch.end({ output: unlessConnection(value) });
  return value;
}

/** A server's request or response leads to its socket and on to every other connection, which would all be copied. */
export function unlessConnection(value: unknown): unknown {
  return isRecord(value) && isRecord(value.socket) ? unknown('a request or response') : value;
}
