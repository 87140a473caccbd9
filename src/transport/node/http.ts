// The tap for node:http, which axios, node-fetch and openai 4 use. A request that goes out is sent by the client itself.
import type { ClientRequest, IncomingMessage } from 'node:http';
import type * as Net from 'node:net';
import type { RequestHead } from '../../formats/endpoints.ts';
import { headersOf, NO_RESPONSE, type WireResponse } from '../../runtime/model-double.ts';
import type { Scope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { patch } from '../../util/patches.ts';
import { nextTurn } from '../../util/timers.ts';
import { scopeOfRequest } from '../admit.ts';
import type { Exchange } from '../exchange.ts';
import { mayNeedAdmission, requestHead } from '../request.ts';
import { noteModelRequest } from '../servers.ts';
import { refuseUnanswered, reportUntapped } from '../untapped.ts';
import { admitWhenWritten } from './held-body.ts';
import { abandoned, watchBody, whenCut } from './response.ts';

const net = lazyLibrary<typeof Net>('node:net');

function headOf(request: ClientRequest): RequestHead | undefined {
  const host = String(request.getHeader('host') ?? request.host);
  // A request to a proxy has the whole address as its path.
  const address = request.path.startsWith('/') ? `${request.protocol}//${host}${request.path}` : request.path;
  return requestHead(request.method, address, request.getHeaders());
}

/** `connect` gives the request its real socket. Without it the request has one already, and no double can answer. */
export function tapRequest(request: ClientRequest, connect?: () => unknown): void {
  const scope = scopeOfRequest();
  const head = scope && headOf(request);
  if (head && connect && isModelPreflight(scope, head)) return allowPreflight(request, head);
  if (!head || !mayNeedAdmission(scope.run, head)) return void connect?.();
  if (!request.writableEnded && !('upgrade' in head.headers)) return hold(scope, request, head, connect);

  const error = reportUntapped(scope, head, 'node:http');
  if (error) request.destroy(error);
  if (error && connect) request.onSocket(memorySocket());
  else connect?.();
}

/** happy-dom's fetch is built on node:http, and asks for leave to send a request as a browser does. */
function isModelPreflight({ run }: Scope, head: RequestHead): boolean {
  const method = head.headers['access-control-request-method'];
  if (head.method !== 'OPTIONS' || method === undefined || !run.modelDouble) return false;
  return run.endpoints.apiOf({ ...head, method }, 'unseen') !== undefined;
}

function allowPreflight(request: ClientRequest, head: RequestHead): void {
  const socket = memorySocket();
  request.onSocket(socket);
  void play(socket, head, { status: 200, contentType: 'text/plain', body: '' });
}

function corsHeaders({ headers }: RequestHead): Record<string, string> {
  if (headers.origin === undefined) return {};
  return {
    'access-control-allow-origin': headers.origin,
    'access-control-allow-headers': headers['access-control-request-headers'] ?? '*',
  };
}

function hold(
  scope: Scope,
  request: ClientRequest,
  head: RequestHead,
  connectReally: (() => unknown) | undefined,
): void {
  let isConnected = connectReally === undefined;
  const connect = (socket?: Net.Socket): void => {
    if (isConnected) return;
    isConnected = true;
    if (socket) request.onSocket(socket);
    else connectReally?.();
  };
  let exchange: Exchange | undefined;
  patch<[Error?]>(request, 'destroy', (proceed, [error]) => {
    exchange?.fail(abandoned(error?.message));
    // A request reports its end only once it has a socket.
    if (!isConnected) connect(memorySocket());
    return proceed();
  });

  admitWhenWritten(scope, {
    stream: request,
    head: () => headOf(request) ?? head,
    connect,
    route(admitted) {
      exchange = admitted;
      if (exchange) noteModelRequest(request);
      if (!exchange?.answer) {
        if (exchange?.needsResponse) watchResponse(request, exchange);
        connect();
      } else if (isConnected) {
        request.destroy(refuseUnanswered(scope, head));
      } else {
        const socket = memorySocket();
        connect(socket);
        if (exchange.answer !== 'hang') void play(socket, head, exchange.answer);
      }
    },
  });
}

/** Through `emit`, since Node treats a request differently once it has a listener for these events. */
function watchResponse(request: ClientRequest, exchange: Exchange): void {
  patch<[string, unknown]>(request, 'emit', (proceed, [event, value]) => {
    if (event === 'error') exchange.fail(value);
    if (event === 'response') {
      const response = value as IncomingMessage;
      exchange.begin(response.statusCode!, response.headers['content-type'], response.headers['content-encoding']);
      exchange.noteHeaders((name) => response.headers[name]);
      watchBody(response, exchange);
    }
    return proceed();
  });
}

/** A socket that leads nowhere, and discards what is written to it. */
function memorySocket(): Net.Socket {
  const discard = (...params: unknown[]): void => (params.at(-1) as () => void)();
  return Object.assign(new (net().Socket)(), { _read() {}, _write: discard, _writev: discard, _final: discard });
}

async function play(socket: Net.Socket, head: RequestHead, answer: WireResponse): Promise<void> {
  await nextTurn();
  if (answer.status !== NO_RESPONSE) {
    const body = Buffer.from(answer.body);
    // A body that is shorter than it was said to be is how a client knows of a cut.
    const headers = {
      ...headersOf(answer),
      ...corsHeaders(head),
      connection: 'close',
      'content-length': body.length + (answer.cut ? 1 : 0),
    };
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    socket.push(Buffer.concat([Buffer.from(`HTTP/1.1 ${answer.status} \r\n${lines.join('')}\r\n`), body]));
  }
  if (!answer.cut && answer.status !== NO_RESPONSE) return;
  await whenCut(answer);
  socket.destroy();
}
