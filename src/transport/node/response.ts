// What node:http and node:http2 share in watching a response, and in playing one.
import type { Readable } from 'node:stream';
import { LEFT, type WireResponse } from '../../runtime/model-double.ts';
import { patch } from '../../util/patches.ts';
import { nextTurn } from '../../util/timers.ts';
import type { Exchange } from '../exchange.ts';

export const abandoned = (message = LEFT): Error => Object.assign(new Error(message), { name: 'AbortError' });

/** Shows the exchange a body as it arrives. A `data` listener would start the flow before the agent reads. */
export function watchBody(body: Readable, exchange: Exchange): void {
  patch<[Uint8Array | null]>(body, 'push', (proceed, [chunk]) => {
    if (chunk) exchange.data(chunk);
    else if (exchange.hasResponse) exchange.end();
    return !chunk && exchange.stopError ? void body.destroy(exchange.stopError) : proceed();
  });
  body.prependListener('end', () => exchange.hasResponse && exchange.end());
  body.prependListener('close', () => exchange.fail(body.errored ?? abandoned()));
}

/** Resolves when a double's connection is to break. An error discards what the reader has not taken yet. */
export async function whenCut({ stall }: WireResponse): Promise<void> {
  await nextTurn();
  await (stall?.until ?? nextTurn());
}
