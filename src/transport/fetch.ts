// The dispatcher sees most requests. This layer sees those that never reach it: a stubbed fetch, a client's own agent.
import type { RequestHead } from '../formats/endpoints.ts';
import { CUT, headersOf, NO_RESPONSE, type WireRequest, type WireResponse } from '../runtime/model-double.ts';
import { inScope, type Scope } from '../runtime/scope.ts';
import { nextTurn } from '../util/timers.ts';
import { admit, type ExchangeScope, scopeOfRequest } from './admit.ts';
import { sendFromWrapper } from './early-clients.ts';
import type { Exchange } from './exchange.ts';
import { needsAdmission, requestHead, sizeOf } from './request.ts';

type Fetch = typeof fetch;

/** A proxy, so that a mock keeps its methods and its record of calls. */
export function tapFetch(inner: Fetch): Fetch {
  return new Proxy(inner, {
    apply(target, self, params: Parameters<Fetch>) {
      const proceed = (): Promise<Response> => sendFromWrapper(() => Reflect.apply(target, self, params));
      const scope = scopeOfRequest();
      return scope ? fetchIn(scope, params, proceed) : proceed();
    },
  });
}

function fetchIn(scope: Scope, [input, init]: Parameters<Fetch>, proceed: () => Promise<Response>): Promise<Response> {
  const given = typeof input === 'object' && input !== null && 'clone' in input ? input : undefined;
  const method = String(init?.method ?? given?.method ?? 'GET').toUpperCase();
  const request = requestHead(method, given?.url ?? `${input as string}`, init?.headers ?? given?.headers);
  const signal = init?.signal ?? given?.signal;
  if (!request || signal?.aborted || !needsAdmission(scope.run, request, sizeOf(init?.body))) return proceed();

  const send = (raw: WireRequest['raw']): Promise<Response> => sendIn(scope, request, raw, proceed, signal);
  const body = init?.body ?? undefined;
  if (typeof body === 'string') return send(body);
  if (ArrayBuffer.isView(body)) return send(Buffer.from(body.buffer, body.byteOffset, body.byteLength));
  if (body === undefined && !given?.body) return send(undefined);
  const unread = body === undefined && !given?.bodyUsed ? given?.clone() : body;
  // A form or a stream has bytes only further down, where the dispatcher sees them.
  if (typeof unread !== 'object' || !('arrayBuffer' in unread)) return proceed();
  return unread.arrayBuffer().then((buffer) => send(Buffer.from(buffer)));
}

async function sendIn(
  scope: Scope,
  request: RequestHead,
  raw: WireRequest['raw'],
  proceed: () => Promise<Response>,
  signal: AbortSignal | undefined,
): Promise<Response> {
  const exchange = admit(scope, request, raw);
  if (!exchange) return proceed();
  if (exchange.answer === 'hang') return new Promise(() => {});
  if (exchange.answer) {
    await nextTurn();
    signal?.throwIfAborted();
    return toResponse(exchange.answer, request.url, signal);
  }

  const below: ExchangeScope = { ...scope, exchange };
  try {
    const response = await inScope(below, proceed);
    return exchange.isWatched || !exchange.needsResponse ? response : watched(response, exchange);
  } catch (error) {
    exchange.fail(error);
    throw error;
  } finally {
    exchange.isWatched = true;
  }
}

function toResponse(answer: WireResponse, url: URL, signal: AbortSignal | undefined): Response | Promise<never> {
  const { status, cut, stall } = answer;
  const breakage = (message: string): Promise<never> =>
    new Promise((_, reject) => {
      signal?.addEventListener('abort', () => reject(signal.reason), { once: true });
      void (stall?.until ?? nextTurn()).then(() => reject(new TypeError(message, { cause: new Error(CUT) })));
    });
  if (status === NO_RESPONSE) return breakage('fetch failed');

  const bytes = Buffer.from(answer.body);
  const broken = (): ReadableStream =>
    new ReadableStream({
      start: (controller) => controller.enqueue(bytes),
      pull() {
        signal?.throwIfAborted();
        return breakage('terminated');
      },
    });
  const body = cut ? broken() : bytes.length > 0 ? bytes : null;
  return Object.defineProperty(new Response(body, { status, headers: headersOf(answer) }), 'url', { value: url.href });
}

/** The same response, with its body passing by the exchange as the agent reads it. */
function watched(response: Response, exchange: Exchange): Response {
  const source = response?.body as ReadableStream<Uint8Array> | null | undefined;
  exchange.begin(response?.status ?? 200, response?.headers?.get?.('content-type'));
  exchange.noteHeaders((name) => response?.headers?.get?.(name));
  if (typeof source?.getReader !== 'function' || source.locked) {
    exchange.fail('fetch gave a response with no body stream');
    return response;
  }

  const reader = source.getReader();
  const passing: ConstructorParameters<typeof ReadableStream<Uint8Array>>[0] = {
    async pull(controller) {
      const { done, value } = await reader.read().catch((error: unknown) => {
        exchange.fail(error);
        throw error;
      });
      if (done) {
        exchange.end();
        if (exchange.stopError) throw exchange.stopError;
        controller.close();
      } else {
        exchange.data(value);
        controller.enqueue(value);
      }
    },
    cancel(reason) {
      exchange.abandon();
      return reader.cancel(reason);
    },
  };
  // An SDK that is going to retry does not read the error, so a little of that is read ahead.
  const body = new ReadableStream(passing, { highWaterMark: response.ok ? 0 : 16 });
  const { url, redirected, type, headers } = response;
  return Object.defineProperties(new Response(body, response), {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: type },
    headers: { value: headers },
  });
}
