// Where the clients that do not use the global dispatcher are hooked: diagnostics channels, and in tests prototypes too.
import type * as Channels from 'node:diagnostics_channel';
import type * as Http from 'node:http';
import type * as Http2 from 'node:http2';
import { lazyLibrary } from '../util/library.ts';
import { type Around, patch, restoreProperty } from '../util/patches.ts';
import { tapRequest } from './node/http.ts';
import { http2, memorySessions, tapConnect, tapSessionRequest, tapStream } from './node/http2.ts';
import { tapUndiciRequest, type UndiciRequest } from './own-agent.ts';

const channels = lazyLibrary<typeof Channels>('node:diagnostics_channel');
const http = lazyLibrary<typeof Http>('node:http');

/** Hooks on Node's own objects. They outlive a test file's sandbox, so they are taken off together. */
export class Hooks {
  readonly #removals: (() => void)[] = [];
  #hasTestHooks = false;

  constructor() {
    this.subscribe('undici:request:create', ({ request }: { request: UndiciRequest }) => tapUndiciRequest(request));
    for (const name of ['http.client.request.created', 'http.client.request.start']) {
      this.subscribe(name, ({ request }: { request: Http.ClientRequest }) => tapRequest(request));
    }
    this.subscribe('http2.client.stream.created', ({ stream }: { stream: Http2.ClientHttp2Stream }) =>
      tapStream(stream),
    );
  }

  /** A double has to come before the connection, which no channel does. Production patches no built-in prototype. */
  addTestHooks(): void {
    if (this.#hasTestHooks) return;
    this.#hasTestHooks = true;
    this.patch<[Http.ClientRequest]>(http().Agent.prototype, 'addRequest', (proceed, [request]) =>
      tapRequest(request, proceed),
    );

    // node:http2 does not export its sessions' classes.
    const { client } = memorySessions('http://localhost');
    const prototype = Object.getPrototypeOf(client) as Http2.ClientHttp2Session;
    client.destroy();
    const request = Reflect.get(prototype, 'request');
    this.patch<Parameters<typeof request>, Http2.ClientHttp2Session>(prototype, 'request', (_, params, session) =>
      tapSessionRequest(
        session,
        (on) => request.apply(on, params),
        params[0],
        () => {},
      ),
    );
    this.patch(http2(), 'connect', tapConnect);
  }

  subscribe(name: string, listener: (message: never) => void): void {
    const channel = channels().channel(name);
    const onMessage = (message: unknown): void => listener(message as never);
    channel.subscribe(onMessage);
    this.#removals.push(() => channel.unsubscribe(onMessage));
  }

  patch<Params extends unknown[], Self = unknown>(target: object, key: string, around: Around<Self, Params>): void {
    patch(target, key, around);
    this.#removals.push(() => restoreProperty(target, key));
  }

  remove(): void {
    for (const remove of this.#removals) remove();
  }
}
