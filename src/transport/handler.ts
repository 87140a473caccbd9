// undici reports a response to a handler, in one of two protocols: Node 26 speaks the newer, and earlier lines the older.
import { CUT, headersOf, NO_RESPONSE, type WireResponse } from '../runtime/model-double.ts';
import { nextTurn } from '../util/timers.ts';
import type { Exchange } from './exchange.ts';
import { readHeaders } from './headers.ts';

export type Handler = Record<string, ((...params: unknown[]) => unknown) | undefined>;

const isNewer = (handler: Handler): boolean => typeof handler.onRequestStart === 'function';

/** A handler that tells the exchange of each event just before the original hears of it. */
export function watching(handler: Handler, exchange: Exchange): Handler {
  const begin = (status: unknown, given: unknown): void => {
    const headers = readHeaders(given);
    exchange.begin(status as number, headers['content-type'], headers['content-encoding']);
    exchange.noteHeaders((name) => headers[name]);
  };
  const end = (pass: () => unknown): void => {
    exchange.end();
    // fetch misses an error that comes in the same turn as the headers, and hangs.
    if (exchange.stopError) void nextTurn().then(() => reject(handler, exchange.stopError));
    else pass();
  };
  const observed =
    (method: string, observe: (...params: unknown[]) => void) =>
    (...params: unknown[]): unknown => {
      observe(...params);
      return handler[method]?.(...params);
    };
  const onResponseStarted = (): unknown => handler.onResponseStarted?.();
  const onBodySent = (...params: unknown[]): unknown => handler.onBodySent?.(...params);
  const onRequestSent = (): unknown => handler.onRequestSent?.();

  if (isNewer(handler)) {
    return {
      onResponseStarted,
      onBodySent,
      onRequestSent,
      onRequestStart: (...params) => handler.onRequestStart?.(...params),
      onRequestUpgrade: (...params) => handler.onRequestUpgrade?.(...params),
      onResponseStart: observed('onResponseStart', (_, status, headers) => begin(status, headers)),
      onResponseData: observed('onResponseData', (_, chunk) => exchange.data(chunk as Uint8Array)),
      onResponseEnd: (...params) => end(() => handler.onResponseEnd?.(...params)),
      onResponseError: observed('onResponseError', (_, error) => exchange.fail(error)),
    };
  }
  return {
    onResponseStarted,
    onBodySent,
    onRequestSent,
    onConnect: (...params) => handler.onConnect?.(...params),
    onUpgrade: (...params) => handler.onUpgrade?.(...params),
    onHeaders: observed('onHeaders', begin),
    onData: observed('onData', (chunk) => exchange.data(chunk as Uint8Array)),
    onComplete: (trailers) => end(() => handler.onComplete?.(trailers)),
    onError: observed('onError', (error) => exchange.fail(error)),
  };
}

export function reject(handler: Handler, error: unknown): void {
  if (isNewer(handler)) handler.onResponseError?.(null, error);
  else handler.onError?.(error);
}

/** Plays a response to a handler as a connection would. */
export async function respond(handler: Handler, response: WireResponse): Promise<void> {
  const headers = headersOf(response);
  const rawHeaders = Object.entries(headers).flatMap((pair) => pair.map((text) => Buffer.from(text)));
  let isOver = false;
  const abort = (reason: unknown): void => {
    if (isOver) return;
    isOver = true;
    reject(handler, reason);
  };
  const resume = (): void => {};
  const controller = { abort, pause: resume, resume, rawHeaders, rawTrailers: [] };
  const send = (older: [string, ...unknown[]], newer: [string, ...unknown[]]): void => {
    if (isOver) return;
    if (isNewer(handler)) handler[newer[0]]?.(controller, ...newer.slice(1));
    else handler[older[0]]?.(...older.slice(1));
  };

  await nextTurn();
  const body = Buffer.from(response.body);
  send(['onConnect', abort], ['onRequestStart', {}]);
  if (response.status !== NO_RESPONSE) {
    send(['onHeaders', response.status, rawHeaders, resume, ''], ['onResponseStart', response.status, headers, '']);
  }
  if (body.length > 0) send(['onData', body], ['onResponseData', body]);
  if (response.cut) {
    // An error discards what the reader has not taken yet.
    await nextTurn();
    await (response.stall?.until ?? nextTurn());
    abort(new Error(CUT));
  }
  send(['onComplete', []], ['onResponseEnd', {}]);
  isOver = true;
}
