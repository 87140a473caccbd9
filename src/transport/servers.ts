// Carries a run into a server in the same process. Both ends of the connection are here, so no request needs a header.
import type { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import type { Run } from '../runtime/run.ts';
import { type Context, currentContext, inContext } from '../runtime/scope.ts';
import { patch } from '../util/patches.ts';
import { shared } from '../util/shared.ts';
import { exchangeInFlight } from './admit.ts';

/** What tells a request from all others that are under way. */
export interface RequestPlace {
  socket: Socket | null | undefined;
  /** Its path, since one connection may carry several requests. */
  path: string | undefined;
  /** Its number on an HTTP/2 connection, where the client shows that. */
  streamId?: number | undefined;
}

interface OutgoingRequest {
  context: Context;
  /** A request gets its connection later. */
  place(): RequestPlace;
}

/** The requests that no server here has received yet, oldest first, by their client's own object. */
const outgoing = (): Map<object, OutgoingRequest> =>
  shared('outgoing-requests', () => new Map<object, OutgoingRequest>());

/** The context that a connection had before any request's was put on it: that of the code which started its server. */
const inherited = new WeakMap<object, Context>();

const traffic = (run: Run): { hasSent: boolean } => run.state('outgoing-requests', () => ({ hasSent: false }));

/** Whether a run has made any HTTP request. */
export const hasSentRequest = (run: Run): boolean => traffic(run).hasSent;

/** Call it in the context of the code that makes the request. */
export function noteOutgoing(request: object, place: () => RequestPlace, isModelRequest = false): void {
  const context = currentContext();
  if (typeof context === 'object') traffic(context.run).hasSent = true;
  const isForProvider = isModelRequest || (typeof context === 'object' && exchangeInFlight(context));
  outgoing().set(request, { context: isForProvider ? 'provider' : context, place });
}

/** A server that stands for the model is no part of the agent. */
export function noteModelRequest(request: object): void {
  const found = outgoing().get(request);
  if (found) found.context = 'provider';
}

export function forgetOutgoing(request: object): void {
  outgoing().delete(request);
}

/** The context in which a server must handle a request. The events of `emitters` are put in it too. */
export function contextOfIncoming(place: RequestPlace, connection: object, emitters: readonly EventEmitter[]): Context {
  if (!inherited.has(connection)) inherited.set(connection, currentContext());
  const { context } = takeSender(place) ?? { context: inherited.get(connection) };
  for (const emitter of emitters) patch(emitter, 'emit', (proceed) => inContext(context, proceed));
  return context;
}

function takeSender(received: RequestPlace): OutgoingRequest | undefined {
  for (const [key, request] of outgoing()) {
    const { socket, path, streamId = received.streamId } = request.place();
    if (path !== received.path || streamId !== received.streamId || !areJoined(socket, received.socket)) continue;
    outgoing().delete(key);
    return request;
  }
  return undefined;
}

/** A server that listens on IPv6 sees an IPv4 address with a prefix. */
const plain = (address: string | undefined): string | undefined => address?.replace(/^::ffff:/, '');

function areJoined(client: RequestPlace['socket'], server: RequestPlace['socket']): boolean {
  return (
    client?.localPort !== undefined &&
    client.localPort === server?.remotePort &&
    client.remotePort === server.localPort &&
    plain(client.localAddress) === plain(server.remoteAddress)
  );
}
