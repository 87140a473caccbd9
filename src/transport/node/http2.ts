// The tap for node:http2, which the AWS SDK uses for Bedrock.
import type * as Http2 from 'node:http2';
import type * as Stream from 'node:stream';
import type { RequestHead } from '../../formats/endpoints.ts';
import { CUT, headersOf, NO_RESPONSE, type WireResponse } from '../../runtime/model-double.ts';
import type { Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { isRecord } from '../../util/values.ts';
import { scopeOfRequest } from '../admit.ts';
import type { Exchange } from '../exchange.ts';
import { readHeaders } from '../headers.ts';
import { apiByAddress, concerns, mayHaveModelBody, requestHead } from '../request.ts';
import { forgetOutgoing, noteModelRequest, noteOutgoing, type RequestPlace } from '../servers.ts';
import { refuseUnanswered } from '../untapped.ts';
import { admitWhenWritten } from './held-body.ts';
import { watchBody, whenCut } from './response.ts';

type Session = Http2.ClientHttp2Session;
type ClientStream = Http2.ClientHttp2Stream;
type ConnectParams = [authority: string | URL, ...rest: unknown[]];

export const http2 = lazyLibrary<typeof Http2>('node:http2');
const streams = lazyLibrary<typeof Stream>('node:stream');

/** The sessions that stand in for a provider's, each with the way to open a real one. */
const unconnected = new WeakMap<Session, () => Session>();

/** `tapSessionRequest` is making a stream, and taps it itself. */
let isRequesting = false;

/** The two ends of a connection that never leaves the process. */
export function memorySessions(authority: string | URL): { client: Session; server: Http2.ServerHttp2Session } {
  const [near, far] = streams().duplexPair();
  const server = http2().performServerHandshake(far).on('error', ignore);
  const client = http2().connect(authority, { createConnection: () => near });
  return { client: client.once('close', () => server.destroy()), server };
}

function ignore(): void {}

/** A session connects before its first request. Under a double, one to a provider waits until a request must go out. */
export function tapConnect(proceed: (params?: ConnectParams) => unknown, params: ConnectParams): unknown {
  const [authority, ...rest] = params;
  const options = rest.find((param) => isRecord(param));
  const run = options?.createConnection ? undefined : scopeOfRequest()?.run;
  const head = run?.modelDouble && requestHead('POST', String(authority), {});
  if (!head || !apiByAddress(run.endpoints, head)) return proceed();

  const { client } = memorySessions(authority);
  unconnected.set(client, () => proceed([authority, options]) as Session);
  const listener = rest.find((param) => typeof param === 'function');
  return listener ? client.once('connect', listener as () => void) : client;
}

/** Stands in for `session.request`. */
export function tapSessionRequest(
  session: Session,
  requestOn: (session: Session) => ClientStream,
  headers: unknown,
): ClientStream {
  const open = (on: Session): ClientStream => {
    isRequesting = true;
    try {
      return requestOn(on);
    } finally {
      isRequesting = false;
    }
  };
  const send = (exchange?: Exchange): ClientStream => {
    const own = unconnected.get(session)?.().on('error', ignore);
    const stream = open(own ?? session);
    if (own) stream.once('close', () => own.close());
    const place = (): RequestPlace => ({
      socket: stream.session?.destroyed === false ? stream.session.socket : undefined,
      path: readHeaders(headers)[':path'] ?? '/',
      streamId: stream.id ?? 0,
    });
    noteOutgoing(stream, place, exchange !== undefined);
    return stream.once('close', () => forgetOutgoing(stream));
  };

  const scope = scopeOfRequest();
  const head = scope && headOf(session, headers);
  if (!head || !mayConcern(scope, head)) return send();
  const { modelDouble, stopped, closed, role } = scope.run;
  if (!modelDouble && !stopped && !closed && role === 'agent') return tapped(scope, head, send());

  // The double may need no server, so one that is not there must not end the process.
  if (session.listenerCount('error') === 0) session.on('error', ignore);
  // A stream sends its headers at once, so the agent gets one that leads nowhere until its body has been judged.
  const { client, server } = memorySessions(head.url.origin);
  const front = open(client.on('error', ignore)).once('close', () => client.destroy());
  const back = new Promise<Http2.ServerHttp2Stream>((resolve) =>
    server.once('stream', (stream) => resolve(stream.on('error', ignore))),
  );
  let real: ClientStream | undefined;
  const connect = (exchange?: Exchange): void => {
    try {
      real ??= forward(front, back, send(exchange));
    } catch (error) {
      exchange?.fail(error);
      front.destroy(error as Error);
    }
  };
  admitStream(scope, head, front, connect, (exchange) => {
    if (!exchange?.answer) connect(exchange);
    else if (real) front.destroy(refuseUnanswered(scope, head));
    else if (exchange.answer !== 'hang') void play(front, back, exchange.answer);
    if (real && exchange?.needsResponse) watchResponse(real, exchange);
  });
  return front;
}

/** For `instrument`, which patches no prototype and learns of a stream once Node has made it. */
export function tapStream(stream: ClientStream): void {
  const scope = isRequesting ? undefined : scopeOfRequest();
  const head = scope && stream.session && headOf(stream.session as Session, stream.sentHeaders);
  if (head && mayConcern(scope, head)) tapped(scope, head, stream);
}

function tapped(scope: Scope, head: RequestHead, stream: ClientStream): ClientStream {
  admitStream(scope, head, stream, ignore, (exchange) => {
    if (exchange) noteModelRequest(stream);
    if (exchange?.answer) stream.destroy(refuseUnanswered(scope, head));
    else if (exchange?.needsResponse) watchResponse(stream, exchange);
  });
  return stream;
}

function admitStream(
  scope: Scope,
  head: RequestHead,
  stream: ClientStream,
  connect: () => void,
  route: (exchange: Exchange | undefined) => void,
): void {
  const isEnded = stream.writableEnded;
  admitWhenWritten(scope, { stream, head: () => head, connect, route });
  // Node ends a request that can have no body as it makes it.
  if (isEnded) stream.end();
}

const mayConcern = ({ run }: Scope, head: RequestHead): boolean =>
  concerns(run, apiByAddress(run.endpoints, head)) || mayHaveModelBody(run.endpoints, head, 0);

function headOf(session: Session, given: unknown): RequestHead | undefined {
  const all = readHeaders(given);
  // Node keeps the address that a session was opened for under these symbols alone.
  const own = (name: string): unknown =>
    Reflect.get(session, Object.getOwnPropertySymbols(session).find((key) => key.description === name) ?? '');
  const scheme = all[':scheme'] ?? String(own('protocol')).replace(':', '');
  const authority = all[':authority'] ?? all.host ?? String(own('authority'));
  const headers = Object.entries(all).filter(([name]) => !name.startsWith(':'));
  return requestHead(all[':method'] ?? 'GET', `${scheme}://${authority}${all[':path'] ?? '/'}`, headers);
}

function watchResponse(stream: ClientStream, exchange: Exchange): void {
  stream.prependListener('response', (headers: Http2.IncomingHttpHeaders) => {
    exchange.begin(Number(headers[':status']), headers['content-type'], headers['content-encoding']);
    exchange.noteHeaders((name) => headers[name]);
  });
  watchBody(stream, exchange);
}

/** Joins the agent's stream to the one that really goes out, with the same headers and the same bytes. */
function forward(front: ClientStream, back: Promise<Http2.ServerHttp2Stream>, real: ClientStream): ClientStream {
  real.on('error', (error) => front.destroy(error));
  front.once('close', () => real.close(http2().constants.NGHTTP2_CANCEL));
  if (!real.writableEnded) void back.then((stream) => stream.pipe(real));
  let hasResponse = false;
  real.once('response', (headers) => {
    hasResponse = true;
    void back.then((stream) => {
      if (stream.destroyed || stream.closed) return;
      stream.respond(headers, { sendDate: false } as Http2.ServerStreamResponseOptions);
      if (stream.writableEnded) real.resume();
      else real.pipe(stream);
    });
  });
  return real.once('close', () => {
    if (!hasResponse || !real.readableEnded) front.destroy(new Error(CUT));
  });
}

async function play(front: ClientStream, back: Promise<Http2.ServerHttp2Stream>, answer: WireResponse): Promise<void> {
  const stream = (await back).resume();
  if (stream.destroyed || stream.closed) return;
  if (answer.status !== NO_RESPONSE) {
    stream.respond({ ':status': answer.status, ...headersOf(answer) });
    if (stream.writableEnded) return;
    if (!answer.cut) return void stream.end(answer.body);
    await new Promise((resolve) => stream.write(answer.body, resolve));
  }
  await whenCut(answer);
  front.destroy(Object.assign(new Error(CUT), { code: 'ECONNRESET' }));
}
