// Looks at the body of a request that no tap carries, as it is sent and without holding it up.
import type { Writable } from 'node:stream';
import { patch } from '../util/patches.ts';
import { isRecord } from '../util/values.ts';

/** Is shown each chunk before it is sent, and told whether it is the last. An error that it returns ends the request. */
export type ChunkListener = (chunk: unknown, isLast: boolean) => Error | undefined;

/** For node:http and node:http2. False if the body has already been written. */
export function watchWrites(request: Writable, listener: ChunkListener): boolean {
  if (request.writableEnded) return false;
  const watch = (method: 'write' | 'end'): boolean =>
    patch(request, method, (proceed, [chunk]) => {
      const error = listener(chunk, method === 'end');
      if (error) request.destroy(error);
      return proceed();
    });
  return watch('write') && watch('end');
}

/** For undici, to which `fetch` gives a generator. False for a stream, which cannot be read without taking from it. */
export function watchBody(body: unknown, listener: ChunkListener, prevent: (error: Error) => void): boolean {
  if (!isRecord(body) || ArrayBuffer.isView(body)) {
    const error = listener(body, true);
    if (error) prevent(error);
    return true;
  }
  return patch(body, 'next', async (proceed) => {
    const next = (await proceed()) as IteratorResult<unknown>;
    const error = listener(next.value, next.done === true);
    if (error) throw error;
    return next;
  });
}
