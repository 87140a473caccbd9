// The hooks besides those on fetch and the global dispatcher: diagnostics channels, and in tests built-in prototypes too.
import type * as Channels from 'node:diagnostics_channel';
import type * as Http from 'node:http';
import type * as Http2 from 'node:http2';
import type * as Net from 'node:net';
import { enterContext, inContext } from '../runtime/scope.ts';
import { lazyLibrary } from '../util/library.ts';
import { type Around, patch, restoreProperty } from '../util/patches.ts';
import { isNode } from './early-clients.ts';
import { tapRequest } from './node/http.ts';
import { http2, memorySessions, tapConnect, tapSessionRequest, tapStream } from './node/http2.ts';
import { tapUndiciRequest, type UndiciRequest } from './own-agent.ts';
import { closeRelay } from './relay/server.ts';
import {
  childProcesses,
  noticeProcess,
  noticeWorker,
  syncSpawnBinding,
  tapSpawn,
  tapSpawnSync,
  tapWorkers,
} from './relay/spawn.ts';
import { contextOfIncoming, forgetOutgoing, noteOutgoing } from './servers.ts';
import { tapSend, tapSocketWrite } from './websocket.ts';

const channels = lazyLibrary<typeof Channels>('node:diagnostics_channel');
const http = lazyLibrary<typeof Http>('node:http');
const https = lazyLibrary<object>('node:https');
const net = lazyLibrary<typeof Net>('node:net');

interface NodeGlobal {
  process?: { moduleLoadList?: string[] };
  WebSocket?: { prototype: object };
}

/** Hooks on Node's own objects. They outlive a test file's sandbox, so they are taken off together. */
export class Hooks {
  readonly #removals = new Set<() => void>();
  readonly #global: NodeGlobal;
  readonly #seen = new WeakSet<Http.ClientRequest>();
  /** The connection of each of undici's requests. */
  readonly #sockets = new WeakMap<object, Net.Socket>();
  #hasTestHooks = false;
  #hasHttp2Hooks = false;
  #hasWebSocketHook = false;

  /** `global` is Node's own: a sandbox has only a copy of `process`. */
  constructor(global: NodeGlobal) {
    this.#global = global;
    this.#subscribe<{ request: UndiciRequest }>('undici:request:create', ({ request }) => {
      if (this.#hasTestHooks) noteOutgoing(request, () => ({ socket: this.#sockets.get(request), path: request.path }));
      tapUndiciRequest(request);
    });
    for (const name of ['http.client.request.created', 'http.client.request.start']) {
      this.#subscribe<{ request: Http.ClientRequest }>(name, ({ request }) => this.#onRequest(request));
    }
    // Node 20 announces a request only once it has been written.
    if (Number.parseInt(process.versions.node) < 22) {
      for (const client of [http(), https()]) {
        this.#patch(client, 'request', (proceed) => {
          const request = proceed() as Http.ClientRequest;
          this.#onRequest(request);
          return request;
        });
      }
    }
    this.#subscribe<{ stream: Http2.ClientHttp2Stream }>('http2.client.stream.created', ({ stream }) =>
      tapStream(stream),
    );
    this.#subscribe('child_process', noticeProcess);
    this.#subscribe('worker_threads', noticeWorker);
  }

  /** A double has to come before the connection, which no channel does. Production patches no built-in prototype. */
  addTestHooks(): void {
    this.#hookHttp2IfLoaded();
    if (this.#hasTestHooks) return;
    this.#hasTestHooks = true;
    this.#hookHttp();
    // Loading node:http2 costs as much as a small test file, so it is left to the code that needs it.
    this.#patch(net().Socket.prototype, 'connect', (proceed) => {
      this.#hookHttp2IfLoaded();
      return proceed();
    });
    this.#hookUndici();
    this.#hookProcesses();
    this.#patch(net().Socket.prototype, 'write', tapSocketWrite);
  }

  /** Reading the global loads undici, so this waits until something else has. No socket can be open before that. */
  addWebSocketHook(): void {
    if (this.#hasWebSocketHook || !this.#global.WebSocket) return;
    this.#hasWebSocketHook = true;
    this.#patch(this.#global.WebSocket.prototype, 'send', tapSend);
  }

  remove(): void {
    for (const remove of this.#removals) remove();
  }

  #onRequest(request: Http.ClientRequest, connect?: () => unknown): void {
    // Node announces a request up to three times.
    if (this.#seen.has(request)) return void connect?.();
    this.#seen.add(request);
    if (this.#hasTestHooks) {
      noteOutgoing(request, () => request);
      request.once('close', () => forgetOutgoing(request));
    }
    tapRequest(request, connect);
  }

  #hookHttp(): void {
    this.#patch<[Http.ClientRequest]>(http().Agent.prototype, 'addRequest', (proceed, [request]) =>
      this.#onRequest(request, proceed),
    );
    // Node 20 has no channel for a new request, and one with a `createConnection` of its own meets no Agent.
    this.#patch<[], Http.ClientRequest>(http().ClientRequest.prototype, 'onSocket', (proceed, _, request) => {
      this.#onRequest(request);
      return proceed();
    });
    type Incoming = { request: Http.IncomingMessage; response: Http.ServerResponse; socket: Net.Socket };
    this.#subscribe<Incoming>('http.server.request.start', ({ request, response, socket }) => {
      if (socket) enterContext(contextOfIncoming({ socket, path: request.url }, socket, [request, response]));
    });
  }

  #hookProcesses(): void {
    this.#patch(childProcesses().ChildProcess.prototype, 'spawn', tapSpawn);
    this.#patch(syncSpawnBinding() ?? {}, 'spawn', tapSpawnSync);
    this.#removals.add(tapWorkers()).add(closeRelay);
  }

  #hookHttp2IfLoaded(): void {
    if (
      this.#hasHttp2Hooks ||
      (isNode && this.#global.process?.moduleLoadList?.includes('NativeModule http2') === false)
    )
      return;
    this.#hasHttp2Hooks = true;
    // node:http2 does not export its sessions' classes.
    const { client, server } = memorySessions('http://localhost');
    const [clients, servers] = [client, server].map((session) => Object.getPrototypeOf(session) as object);
    client.destroy();

    const request = Reflect.get(clients!, 'request') as Http2.ClientHttp2Session['request'];
    this.#patch<Parameters<typeof request>, Http2.ClientHttp2Session>(clients!, 'request', (_, params, session) =>
      tapSessionRequest(session, (on) => request.apply(on, params), params[0]),
    );
    this.#patch(http2(), 'connect', tapConnect);
    type Emitted = [string, Http2.ServerHttp2Stream, Http2.IncomingHttpHeaders];
    this.#patch<Emitted, Http2.Http2Session>(servers!, 'emit', (proceed, [event, stream, headers], session) => {
      if (event !== 'stream' || session.destroyed) return proceed();
      const place = { socket: session.socket, path: headers[':path'], streamId: stream.id };
      return inContext(contextOfIncoming(place, session, [stream]), proceed);
    });
  }

  #hookUndici(): void {
    this.#subscribe<{ request: object; socket: Net.Socket }>('undici:client:sendHeaders', ({ request, socket }) =>
      this.#sockets.set(request, socket),
    );
    for (const name of ['undici:request:headers', 'undici:request:error']) {
      this.#subscribe<{ request: object }>(name, ({ request }) => forgetOutgoing(request));
    }
  }

  #subscribe<Message>(name: string, listener: (message: Message) => void): void {
    const channel = channels().channel(name);
    const onMessage = (message: unknown): void => listener(message as Message);
    channel.subscribe(onMessage);
    this.#removals.add(() => channel.unsubscribe(onMessage));
  }

  #patch<Params extends unknown[], Self = unknown>(target: object, key: string, around: Around<Self, Params>): void {
    patch(target, key, around);
    this.#removals.add(() => restoreProperty(target, key));
  }
}
