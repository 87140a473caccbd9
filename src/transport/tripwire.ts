import type * as Channels from 'node:diagnostics_channel';
import type * as Http from 'node:http';
import type { ClientHttp2Stream, OutgoingHttpHeaders } from 'node:http2';
import { currentScope, type Scope } from '../runtime/scope.ts';
import { lazyLibrary } from '../util/library.ts';
import { carriedIn, outgoing } from './admit.ts';
import { tappedBodies } from './dispatcher.ts';
import { addressOf, isFromModelSdk } from './endpoints.ts';
import { rememberCredentials } from './headers.ts';
import type { Outgoing } from './request.ts';
import { reportUnread } from './witness.ts';

/** A request that is about to be sent. */
interface Sighting {
  /** The same for each report of one request. */
  identity: object;
  route: string;
  request: Outgoing | undefined;
  prevent(error: Error): void;
}

interface UndiciRequest {
  origin: string | URL;
  path: string;
  method: string;
  headers: unknown;
  body: object | null;
  /** undici aborts a request that has one, before it writes a byte. */
  error?: Error;
}

const channels = lazyLibrary<typeof Channels>('node:diagnostics_channel');
const http = lazyLibrary<typeof Http>('node:http');

const fromUndici = ({ request }: { request: UndiciRequest }): Sighting => ({
  identity: request.body ?? request,
  route: 'an undici Agent of its own',
  request: outgoing(request.method, String(request.origin).replace(/\/$/, '') + request.path, request.headers),
  prevent: (error) => (request.error = error),
});

function fromHttp({ request }: { request: Http.ClientRequest }): Sighting {
  const host = String(request.getHeader('host') ?? request.host);
  // A request to a proxy has the whole address as its path.
  const address = request.path.startsWith('/') ? `${request.protocol}//${host}${request.path}` : request.path;
  return {
    identity: request,
    route: 'node:http, as axios and node-fetch do',
    request: outgoing(request.method, address, request.getHeaders()),
    prevent: (error) => request.destroy(error),
  };
}

function fromHttp2({ stream, headers }: { stream: ClientHttp2Stream; headers: OutgoingHttpHeaders }): Sighting {
  const part = (name: string): string => String(headers[`:${name}`]);
  return {
    identity: stream,
    route: 'node:http2',
    request: outgoing(part('method'), `${part('scheme')}://${part('authority')}${part('path')}`, headers),
    prevent: (error) => stream.destroy(error),
  };
}

const SIGHTINGS: Record<string, (message: never) => Sighting> = {
  'undici:request:create': fromUndici,
  'http.client.request.created': fromHttp,
  'http.client.request.start': fromHttp,
  'http2.client.stream.created': fromHttp2,
};

/** Watches for model requests that go around the taps. Returns a function that stops watching. */
export function setTripwire(): () => void {
  const removals = Object.entries(SIGHTINGS).map(([name, sight]) => {
    const channel = channels().channel(name);
    const listener = (message: unknown): void => notice(() => sight(message as never));
    channel.subscribe(listener);
    return (): void => channel.unsubscribe(listener);
  });
  if (Number.parseInt(process.versions.node) < 24) removals.push(watchAgents());
  return () => removals.forEach((remove) => remove());
}

/** Older lines may announce a request only once it is written, which on an open connection is too late to stop it. */
function watchAgents(): () => void {
  const prototype = http().Agent.prototype as unknown as {
    addRequest: (request: Http.ClientRequest, ...rest: unknown[]) => void;
  };
  const original = prototype.addRequest;
  function addRequest(this: unknown, request: Http.ClientRequest, ...rest: unknown[]): void {
    notice(() => fromHttp({ request }));
    original.call(this, request, ...rest);
  }
  prototype.addRequest = addRequest;
  return () => {
    if (prototype.addRequest === addRequest) prototype.addRequest = original;
  };
}

function notice(sight: () => Sighting): void {
  const scope = currentScope();
  if (scope && !carriedIn(scope)) inspect(scope, sight());
}

function inspect(scope: Scope, sighting: Sighting): void {
  const { run } = scope;
  const { identity, route, request } = sighting;
  if (!request || tappedBodies().has(identity)) return;
  const { endpoint, url, headers } = request;
  const isForModel = endpoint.isCertain || isFromModelSdk(headers) || url.pathname.endsWith('/v1/responses');
  if (!isForModel || (endpoint.hides.length === 0 && !run.modelDouble)) return;
  tappedBodies().add(identity);
  rememberCredentials(url, headers);

  const what = `a request to ${addressOf(url)} went through ${route}, where tracespec cannot`;
  const remedy = endpoint.format
    ? "Let the client use the global fetch: for a proxy, pass its agent as fetch's `dispatcher` option."
    : `It is in an API that tracespec does not read (${endpoint.api}).`;
  try {
    const refused = run.refusalOf();
    if (refused) throw refused;
    if (run.modelDouble) throw new Error(`Stopped because ${what} script, record or replay it. ${remedy}`);
    run.assertMayGoLive();
    reportUnread(scope, endpoint, `${what} read it. ${remedy}`);
  } catch (error) {
    run.stop(error as Error);
    sighting.prevent(error as Error);
  }
}
