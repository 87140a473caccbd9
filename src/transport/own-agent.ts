// The tap for an undici Agent that is not the global one. undici announces each request just before it queues it.
import { isRecord } from '../util/values.ts';
import { admit, scopeOfRequest } from './admit.ts';
import { collect, type DispatchOptions, isStream, tappedBodies, undiciHead } from './dispatcher.ts';
import { isNode, reportEarlyRequest } from './early-clients.ts';
import type { Exchange } from './exchange.ts';
import { type Handler, respond, watching } from './handler.ts';
import { declaredSize, needsAdmission, sizeOf } from './request.ts';
import { forgetOutgoing, noteModelRequest } from './servers.ts';
import { reportUntapped } from './untapped.ts';

/** undici's own record of a request. It writes no byte of one that has an error, and drops one that is aborted. */
export interface UndiciRequest extends DispatchOptions {
  error?: Error;
  aborted: boolean;
  contentLength?: number | null;
  [handler: symbol]: Handler;
}

export function tapUndiciRequest(request: UndiciRequest): void {
  const scope = tappedBodies().has(request.body as object) ? undefined : scopeOfRequest();
  // A request that has waited in a pool is made in the scope of an earlier one, in which the fetch wrapper passed that on.
  const head = scope && !('exchange' in scope) ? undiciHead(request) : undefined;
  if (!scope || !head) return;
  const key = Object.getOwnPropertySymbols(request).find(({ description }) => description === 'handler');
  if (!key && !isNode) return preventOnBun(request, reportEarlyRequest(scope, head));
  const { body } = request;
  const size = sizeOf(body) ?? request.contentLength ?? declaredSize(head);
  if (!needsAdmission(scope.run, head, size)) return;

  if (!key || request.upgrade || (isRecord(body) && !ArrayBuffer.isView(body) && !isStream(body))) {
    const error = reportUntapped(scope, head, 'an undici Agent of its own');
    if (error) request.error = error;
    return;
  }

  const route = (exchange: Exchange | undefined): void => {
    const handler = request[key]!;
    if (exchange) noteModelRequest(request);
    if (exchange?.answer) {
      request.aborted = true;
      forgetOutgoing(request);
      if (exchange.answer !== 'hang') void respond(handler, exchange.answer);
    } else if (exchange?.needsResponse) {
      request[key] = watching(handler, exchange);
    }
  };
  if (!isStream(body)) return route(admit(scope, head, (body as Uint8Array | null) ?? undefined));

  // undici writes the headers with the first chunk, so nothing leaves while the body is held.
  const admitted = collect(body).then((bytes) => {
    if (!request.aborted) route(admit(scope, head, bytes));
    return bytes;
  });
  admitted.catch(() => {});
  request.body = (async function* () {
    const bytes = await admitted;
    if (request.aborted) throw new Error('The request was answered or given up before it was sent.');
    yield bytes;
  })();
}

/** Bun only imitates undici's record. It reads the headers back before it sends anything, and rejects if that throws. */
function preventOnBun(request: UndiciRequest, error: Error | undefined): void {
  if (!error) return;
  forgetOutgoing(request);
  Object.defineProperty(request, 'headers', {
    get() {
      throw error;
    },
  });
}
