// The loopback server that other processes send their model requests to. It starts with the first of them.
import type * as Crypto from 'node:crypto';
import type * as Http from 'node:http';
import type { AddressInfo } from 'node:net';
import { inScope } from '../../runtime/scope.ts';
import { lazyLibrary } from '../../util/library.ts';
import { shared } from '../../util/shared.ts';

/** Takes a request that was meant for `base`. `rest` is its path and query below that. */
export type RelayHandler = (
  request: Http.IncomingMessage,
  response: Http.ServerResponse,
  target: { base: string; rest: string },
) => Promise<void>;

interface Relay {
  server: Http.Server;
  origin: string;
  /** By token. They are kept after their run, so that a late request is refused as one. */
  routes: Map<string, { base: string; handle: RelayHandler }>;
}

const http = lazyLibrary<typeof Http>('node:http');
const crypto = lazyLibrary<typeof Crypto>('node:crypto');

const TOKEN_BYTES = 16;
const PATH = /^\/([\da-f]{32})([/?].*)?$/s;
const ADDRESS = /http:\/\/127\.0\.0\.1:\d+\/([\da-f]{32})/g;

const state = (): { relay?: Relay | undefined } => shared('relay', () => ({}));

/** A base URL that stands for `base`. Only someone who was given it can reach `handle`, and only for that address. */
export function relayAddress(base: string, handle: RelayHandler): string {
  const { origin, routes } = (state().relay ??= inScope(undefined, startRelay));
  const token = crypto().randomBytes(TOKEN_BYTES).toString('hex');
  routes.set(token, { base, handle });
  return `${origin}/${token}`;
}

/** Replaces each of the relay's addresses in a text, given the base URL that it stands for. */
export function replaceRelayAddresses(text: string, replace: (base: string) => string): string {
  return text.replace(ADDRESS, (address, token: string) => {
    const route = state().relay?.routes.get(token);
    return route ? replace(route.base) : address;
  });
}

export function closeRelay(): void {
  state().relay?.server.close().closeAllConnections();
  state().relay = undefined;
}

function startRelay(): Relay {
  const routes: Relay['routes'] = new Map();
  const server = http().createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    const [, token = '', rest = ''] = PATH.exec(request.url!) ?? [];
    const route = routes.get(token);
    if (!route) response.writeHead(403).end();
    else route.handle(request, response, { base: route.base, rest }).catch(() => response.destroy());
  });
  // Codex takes this status as the sign to use plain HTTP.
  server.on('upgrade', (_, socket) => {
    socket.on('error', () => {}).end('HTTP/1.1 426 Upgrade Required\r\ncontent-length: 0\r\nconnection: close\r\n\r\n');
  });
  server.on('connection', (socket) => socket.unref());

  // `spawn` needs the port at once, and `listen` first looks its host up, which takes a tick even for an IP address.
  const { _listen2: listenAtOnce } = server as { _listen2?: (host: string, port: number, family: number) => void };
  if (listenAtOnce) listenAtOnce.call(server, '127.0.0.1', 0, 4);
  else server.listen(0, '127.0.0.1');
  const address = server.unref().address() as AddressInfo | null;
  if (!address) throw new Error('tracespec could not open a port on 127.0.0.1, which it needs for a child process.');
  return { server, origin: `http://127.0.0.1:${address.port}`, routes };
}
