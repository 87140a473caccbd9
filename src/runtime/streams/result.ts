// Follows what a live agent returns until its work is done. Nothing here reads ahead of the caller.
import { isPromise, isRecord, isThenable, overriding, unknown } from '../../util/values.ts';
import type { AgentEnding } from '../with-run.ts';
import { watchObjectResult, watchRunResult, watchTextResult } from './sdk-results.ts';
import { streamFieldsOf, streamKindOf, withFields } from './stream-kind.ts';
import { watchHelper, watchIterable, watchIterator, watchNodeStream, watchWebStream } from './streams.ts';

/** One call of an instrumented function. */
export interface Watch {
  /** Runs more of the agent on its caller's demand, as when a generator is asked for its next value. */
  resume<Result>(work: () => Result): Result;
  /** To be called once. */
  end(ending: AgentEnding): void;
}

/** What a stream reports to. Only the first report of an end counts. */
export interface Follower {
  resume: Watch['resume'];
  finish(this: void): void;
  fail(this: void, error: unknown): void;
  cancel(this: void): void;
}

/** Ends the runs whose streams were dropped unread. */
let abandoned: FinalizationRegistry<() => void> | undefined;

/** What the caller gets: the result itself, wherever it can be followed in place. */
export function watchResult(result: unknown, watch: Watch): unknown {
  if (!isThenable(result)) return watchValue(result, watch);
  const onError = (error: unknown): never => {
    watch.end({ error });
    throw error;
  };
  // Listening beside the caller would mark a rejection as handled, although the caller may never look at it.
  const follow = (promise: PromiseLike<unknown>): PromiseLike<unknown> =>
    promise.then((value) => watchValue(value, watch), onError);
  if (isPromise(result)) return Object.assign(follow(result), Object.fromEntries(Object.entries(result)));

  // An SDK's promise has methods of its own, and does its work only when `then` is called.
  let followed: Promise<unknown> | undefined;
  const settled = (): Promise<unknown> =>
    (followed ??= follow(
      new Promise((resolve, reject) => void watch.resume(() => result.then(resolve, reject))),
    ) as Promise<unknown>);
  const members = Object.fromEntries(
    (['then', 'catch', 'finally'] as const)
      .filter((name) => name in result)
      .map((name) => [name, (...params: unknown[]): unknown => Reflect.apply(settled()[name], settled(), params)]),
  );
  const { withResponse } = result as { withResponse?: () => unknown };
  if (withResponse) members.withResponse = () => settled().then(() => withResponse.call(result));
  const view = overriding(result, members);
  endIfDropped(view, () => followed || watch.end({ status: 'aborted' }));
  return view;
}

function endIfDropped(target: object, end: () => unknown): void {
  (abandoned ??= new FinalizationRegistry((held) => held())).register(target, end);
}

function watchValue(value: unknown, watch: Watch): unknown {
  if (!isRecord(value)) {
    watch.end({ output: value });
    return value;
  }
  const follower = followerOf(watch);
  try {
    const stream = watchStream(value, follower) ?? watchField(value, follower);
    if (stream) {
      endIfDropped(stream.inner, follower.cancel);
      return stream.outer;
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

/** It must hold no reference to the stream, or that would never be collected. */
function followerOf(watch: Watch): Follower {
  let hasEnded = false;
  const end = (ending: AgentEnding): void => {
    if (hasEnded) return;
    hasEnded = true;
    watch.end(ending);
  };
  return {
    resume: (work) => watch.resume(work),
    finish: () => end({ output: unknown('a stream') }),
    fail: (error) => end({ error }),
    cancel: () => end({ status: 'aborted' }),
  };
}

/** `outer` goes to the caller. While `inner` is alive, someone can still read. */
interface Watched {
  outer: object;
  inner: object;
}

/** The kinds of stream that can be followed in place. */
const IN_PLACE = {
  'node stream': watchNodeStream,
  iterator: watchIterator,
  iterable: watchIterable,
  'text result': watchTextResult,
  'run result': watchRunResult,
  helper: watchHelper,
};

function watchStream(value: Record<string, unknown>, follower: Follower): Watched | undefined {
  const kind = streamKindOf(value);
  if (kind === undefined) return undefined;
  if (kind === 'web stream') return { outer: watchWebStream(value as never, follower), inner: value };
  if (kind === 'response') return watchResponse(value as never, follower);
  if (kind === 'object result') return { outer: value, inner: watchObjectResult(value as never, follower) };
  IN_PLACE[kind](value as never, follower);
  return { outer: value, inner: value };
}

function watchResponse(response: Response & { body: ReadableStream }, follower: Follower): Watched {
  const { body, url, redirected, type } = response;
  const outer = Object.defineProperties(new Response(watchWebStream(body, follower), response), {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: type },
  });
  return { outer: Object.setPrototypeOf(outer, Object.getPrototypeOf(response) as object) as object, inner: body };
}

function watchField(value: Record<string, unknown>, follower: Follower): Watched | undefined {
  const [first] = streamFieldsOf(value);
  if (!first) return undefined;
  const [key, field] = first;
  const { outer, inner } = watchStream(field, follower)!;
  return { outer: outer === field ? value : withFields(value, { [key]: outer }), inner };
}
