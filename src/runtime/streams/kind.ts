import { unknown } from '../../util/values.ts';
import type { AgentEnding } from '../with-run.ts';

export const FINISHED: AgentEnding = { output: unknown('a stream') };
export const CANCELLED: AgentEnding = { status: 'aborted' };

/** What a followed result reports to. */
export interface Watch {
  /** Runs more of the agent inside its run. A stream does its work in the async context of its reader. */
  resume<Result>(this: void, work: () => Result): Result;
  end(this: void, ending: AgentEnding): void;
}

/** One kind of value that an agent may return before its work is done. */
export interface StreamKind<Stream = object> {
  matches(value: Record<string, unknown>): boolean;
  /** Reports the stream's end, without reading it. Only the first report counts. */
  follow(stream: Stream, watch: Watch): object | void;
  /** Set where the stream cannot be followed in place, so that `follow` gives a copy to read instead. */
  needsCopy?: true;
  /** Reads the stream to its end. Gives a value to read in its place, unless it can be read again itself. */
  drain(stream: Stream, readAll: (chunks: AsyncIterable<unknown>) => Promise<unknown[]>): Promise<object | void>;
}

type Around = (proceed: () => unknown, params: unknown[]) => unknown;

/** Gives one object its own version of a method. The patch goes with the object, so there is nothing to undo. */
export function wrapMethod(target: object, key: PropertyKey, around: Around): void {
  const method = Reflect.get(target, key) as (() => unknown) | undefined;
  const value = (...params: unknown[]): unknown => around(() => Reflect.apply(method!, target, params), params);
  if (method) Object.defineProperty(target, key, { value, writable: true, configurable: true });
}
