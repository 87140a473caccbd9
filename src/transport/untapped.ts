// Notices the model requests that go around the taps. They cannot be read or answered, only reported or stopped.
import type * as Channels from 'node:diagnostics_channel';
import type * as Http from 'node:http';
import type { ClientHttp2Stream, OutgoingHttpHeaders } from 'node:http2';
import { addressOf } from '../formats/endpoint-options.ts';
import { type Api, ignoreAdvice, type RequestHead } from '../formats/endpoints.ts';
import { currentScope, type Scope } from '../runtime/scope.ts';
import { lazyLibrary } from '../util/library.ts';
import { patch, restoreProperty } from '../util/patches.ts';
import { exchangeInFlight } from './admit.ts';
import { type DispatchOptions, tappedBodies, undiciHead } from './dispatcher.ts';
import { reportUnread } from './gaps.ts';
import { rememberCredentials } from './headers.ts';
import {
  apiByAddress,
  concerns,
  declaredSize,
  MAX_SNIFFED_BYTES,
  mayHaveModelBody,
  parseBody,
  requestHead,
} from './request.ts';
import { type ChunkListener, watchBody, watchWrites } from './watch-body.ts';

/** A request that is about to be sent. */
interface UntappedRequest {
  /** The same for each report of one request. */
  identity: object;
  wasTapped?: boolean;
  /** What it goes through, for messages. */
  client: string;
  /** Headers may be added until the body begins. */
  head(): RequestHead | undefined;
  /** False if the body cannot be seen. */
  watch(listener: ChunkListener): boolean;
  prevent(this: void, error: Error): void;
}

const channels = lazyLibrary<typeof Channels>('node:diagnostics_channel');
const http = lazyLibrary<typeof Http>('node:http');

function fromUndici({ request }: { request: DispatchOptions & { error?: Error } }): UntappedRequest {
  // undici aborts a request that has an error, before it writes a byte.
  const prevent = (error: Error): void => void (request.error = error);
  return {
    identity: request,
    wasTapped: tappedBodies().has(request.body as object),
    client: 'an undici Agent of its own',
    head: () => undiciHead(request),
    watch: (listener) => watchBody(request.body, listener, prevent),
    prevent,
  };
}

function fromHttp({ request }: { request: Http.ClientRequest }): UntappedRequest {
  const host = String(request.getHeader('host') ?? request.host);
  // A request to a proxy has the whole address as its path.
  const address = request.path.startsWith('/') ? `${request.protocol}//${host}${request.path}` : request.path;
  return {
    identity: request,
    client: 'node:http, as axios and node-fetch do',
    head: () => requestHead(request.method, address, request.getHeaders()),
    watch: (listener) => watchWrites(request, listener),
    prevent: (error) => request.destroy(error),
  };
}

function fromHttp2({ stream, headers }: { stream: ClientHttp2Stream; headers: OutgoingHttpHeaders }): UntappedRequest {
  const part = (name: string): string => String(headers[`:${name}`]);
  return {
    identity: stream,
    client: 'node:http2',
    head: () => requestHead(part('method'), `${part('scheme')}://${part('authority')}${part('path')}`, headers),
    watch: (listener) => watchWrites(stream, listener),
    prevent: (error) => stream.destroy(error),
  };
}

const CHANNELS: Record<string, (message: never) => UntappedRequest> = {
  'undici:request:create': fromUndici,
  'http.client.request.created': fromHttp,
  'http.client.request.start': fromHttp,
  'http2.client.stream.created': fromHttp2,
};

/** Older lines may announce a request only once it is written, which on an open connection is too late to stop it. */
const announcesLate = (): boolean => Number.parseInt(process.versions.node) < 24;

/** Returns a function that stops watching, and undoes `watchAgents` too. */
export function watchChannels(): () => void {
  const removals = Object.entries(CHANNELS).map(([name, read]) => {
    const channel = channels().channel(name);
    const listener = (message: unknown): void => notice(() => read(message as never));
    channel.subscribe(listener);
    return (): void => channel.unsubscribe(listener);
  });
  return () => {
    for (const remove of removals) remove();
    if (announcesLate()) restoreProperty(http().Agent.prototype, 'addRequest');
  };
}

/** For tests alone, since it patches a built-in prototype and production stops no request. */
export function watchAgents(): void {
  if (!announcesLate()) return;
  patch<[Http.ClientRequest]>(http().Agent.prototype, 'addRequest', (proceed, [request]) => {
    notice(() => fromHttp({ request }));
    return proceed();
  });
}

const noticed = new WeakSet<object>();

function notice(read: () => UntappedRequest): void {
  const scope = currentScope();
  if (!scope || exchangeInFlight(scope)) return;
  const request = read();
  const head = request.head();
  if (!head || request.wasTapped || noticed.has(request.identity)) return;
  noticed.add(request.identity);

  const { run } = scope;
  let api = apiByAddress(run.endpoints, head);
  if (!concerns(run, api)) {
    if (head.method !== 'POST' || request.watch(bodyListener(scope, request))) return;
    api = mayHaveModelBody(run.endpoints, head, 0) ? run.endpoints.apiOf(head, 'unseen') : undefined;
  }
  const error = report(scope, request.client, head, api);
  if (error) request.prevent(error);
}

/** Judges a body before its last byte is sent, so that no server gets the whole of a request that must be stopped. */
function bodyListener(scope: Scope, request: UntappedRequest): ChunkListener {
  const { run } = scope;
  let head: RequestHead | undefined;
  let chunks: Uint8Array[] | undefined = [];
  let size = 0;
  return (chunk, isLast) => {
    head ??= request.head()!;
    if (!chunks || !mayHaveModelBody(run.endpoints, head, 0)) return undefined;
    const bytes = typeof chunk === 'string' || ArrayBuffer.isView(chunk) ? Buffer.from(chunk as string) : Buffer.of();
    chunks.push(bytes);
    size += bytes.length;

    const isTooLarge = size > MAX_SNIFFED_BYTES;
    const isWhole = isLast || size === declaredSize(head);
    // Most clients write the whole body at once, whether or not they have said how long it is.
    if (!isWhole && !isTooLarge && chunks.length > 1) return undefined;
    const api = run.endpoints.apiOf(head, isTooLarge ? 'unseen' : parseBody(head, Buffer.concat(chunks)).fields);
    if (isWhole || isTooLarge || concerns(run, api)) chunks = undefined;
    return report(scope, request.client, head, api);
  };
}

/** Leaves a gap for a model request, or gives the error with which it must be stopped. */
function report(scope: Scope, client: string, { url, headers }: RequestHead, api: Api | undefined): Error | undefined {
  const { run } = scope;
  if (!concerns(run, api)) return undefined;
  rememberCredentials(url, headers);
  if (api.format) run.endpoints.noteModelRequest(url);

  const what = `a request to ${addressOf(url)} went through ${client}, where tracespec cannot`;
  const remedy = api.format
    ? "Let the client use the global fetch: for a proxy, pass its agent as fetch's `dispatcher` option."
    : `It is in an API that tracespec does not read (${api.name}).`;
  const advice = remedy + ignoreAdvice(url, api.format);
  try {
    const refused = run.refusalOf();
    if (refused) throw refused;
    if (run.modelDouble) throw new Error(`Stopped because ${what} script, record or replay it. ${advice}`);
    run.assertMayGoLive();
    reportUnread(scope, api, `${what} read it. ${advice}`);
    return undefined;
  } catch (error) {
    run.stop(error as Error);
    return error as Error;
  }
}
