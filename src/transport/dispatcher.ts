import type { RequestHead } from '../formats/endpoints.ts';
import { inContext, type Scope } from '../runtime/scope.ts';
import { scopeOrStray } from '../runtime/stray-scope.ts';
import { shared } from '../util/shared.ts';
import { overriding } from '../util/values.ts';
import { admit, exchangeInFlight } from './admit.ts';
import type { Exchange } from './exchange.ts';
import { type Handler, reject, respond, watching } from './handler.ts';
import { declaredSize, needsAdmission, requestHead, sizeOf } from './request.ts';

export interface DispatchOptions {
  origin?: string | URL;
  path: string;
  method: string;
  headers?: unknown;
  body?: unknown;
  /** The protocol to change to, as for a WebSocket. */
  upgrade?: string | null;
}

/** What undici sends its requests through. */
export interface Dispatcher {
  dispatch(options: DispatchOptions, handler: Handler): boolean;
}

export function undiciHead({ method, origin, path, headers, upgrade }: DispatchOptions): RequestHead | undefined {
  const head = requestHead(method, String(origin).replace(/\/$/, '') + path, headers);
  return head && upgrade ? { ...head, headers: { ...head.headers, upgrade } } : head;
}

/** The bodies that have been through a tap. By them, a request that waited in a queue is known not to have missed it. */
export const tappedBodies = (): WeakSet<object> => shared('tapped-bodies', () => new WeakSet());

/** A dispatcher that is `inner` in every way, except that the model requests of a run are seen. */
export function tapDispatcher(inner: Dispatcher): Dispatcher {
  const dispatch: Dispatcher['dispatch'] = (options, handler) => {
    const scope = scopeOrStray('requests');
    const request = scope && undiciHead(options);
    // A WebSocket's handshake is reported further down, as one through any other Agent is.
    if (!request || options.upgrade) return inner.dispatch(options, handler);
    const size = sizeOf(options.body) ?? declaredSize(request);
    if (!needsAdmission(scope.run, request, size)) return inner.dispatch(options, handler);

    const inFlight = exchangeInFlight(scope);
    if (inFlight) return send(inner, options, handler, inFlight);
    admitAndSend(inner, options, handler, scope, request).catch((error: unknown) => reject(handler, error));
    return true;
  };
  // These send their requests through `this.dispatch`, so they must not be bound to the original.
  const { request, stream, pipeline, compose } = inner as Dispatcher & Record<string, unknown>;
  return overriding(inner, { dispatch, request, stream, pipeline, compose });
}

async function admitAndSend(
  inner: Dispatcher,
  given: DispatchOptions,
  handler: Handler,
  scope: Scope,
  request: RequestHead,
): Promise<void> {
  const body = isStream(given.body) ? await collect(given.body) : given.body;
  const raw = typeof body === 'string' || ArrayBuffer.isView(body) ? (body as string | Uint8Array) : undefined;
  // undici would make a Buffer of anything else, which `tappedBodies` would not know.
  const options = { ...given, body: raw === undefined || Buffer.isBuffer(raw) ? body : Buffer.from(raw) };
  const exchange = admit(scope, request, raw);
  if (!exchange?.answer) send(inner, options, handler, exchange);
  else if (exchange.answer !== 'hang') await respond(handler, exchange.answer);
}

function send(inner: Dispatcher, options: DispatchOptions, handler: Handler, exchange: Exchange | undefined): boolean {
  if (typeof options.body === 'object' && options.body !== null) tappedBodies().add(options.body);
  if (!exchange) return inner.dispatch(options, handler);
  exchange.isWatched = true;
  try {
    // Out of the run's scope, no other tap counts the request, and a pooled socket does not keep the run alive.
    return inContext('provider', () =>
      inner.dispatch(options, exchange.needsResponse ? watching(handler, exchange) : handler),
    );
  } catch (error) {
    exchange.fail(error);
    throw error;
  }
}

export function isStream(body: unknown): body is AsyncIterable<Uint8Array | string> {
  return typeof body === 'object' && body !== null && Symbol.asyncIterator in body;
}

export async function collect(body: AsyncIterable<Uint8Array | string>): Promise<Uint8Array> {
  const chunks = [];
  for await (const chunk of body) chunks.push(typeof chunk === 'string' ? Buffer.from(chunk) : chunk);
  return chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks);
}
