// A WebSocket may have been opened before any hook was there to see its handshake, so each message is checked too.
import type { Socket } from 'node:net';
import { soon } from '../util/timers.ts';
import { isRecord } from '../util/values.ts';
import { scopeOfRequest } from './admit.ts';
import { requestHead } from './request.ts';
import { reportUntapped } from './untapped.ts';

/** Close, ping and pong have this bit in their first byte. They ask nothing of a model. */
const CONTROL_FRAME = 0x08;

/** What became of a frame whose header has been written, and whose payload comes next. */
const openFrames = new WeakMap<Socket, { refusal: Error | undefined }>();

/** Leaves a gap for a message to a model, or gives the error with which it must be kept in. */
function reportMessage(address: unknown): Error | undefined {
  const scope = typeof address === 'string' ? scopeOfRequest() : undefined;
  const head = scope && requestHead('GET', (address as string).replace(/^ws/, 'http'), { upgrade: 'websocket' });
  return head && reportUntapped(scope, head, 'a WebSocket');
}

/** Stands in for the `send` of the global WebSocket. */
export function tapSend(proceed: () => unknown, _params: unknown[], socket: { url: string }): unknown {
  const refusal = reportMessage(socket.url);
  if (refusal) throw refusal;
  return proceed();
}

/** Stands in for a socket's `write`. The package `ws` cannot be reached, but it leaves its client on the socket. */
export function tapSocketWrite(proceed: () => unknown, params: unknown[], socket: Socket): unknown {
  const [chunk] = params;
  const key = Object.getOwnPropertySymbols(socket).find(({ description }) => description === 'websocket');
  const client: unknown = key && Reflect.get(socket, key);
  if (!isRecord(client) || !ArrayBuffer.isView(chunk)) return proceed();

  let frame = openFrames.get(socket);
  if (frame) openFrames.delete(socket);
  else {
    frame = { refusal: (chunk as Uint8Array)[0]! & CONTROL_FRAME ? undefined : reportMessage(client.url) };
    // It corks the socket to write a frame in two parts.
    if (socket.writableCorked > 0) openFrames.set(socket, frame);
  }
  const { refusal } = frame;
  if (!refusal) return proceed();
  // The whole frame is dropped, which leaves the connection fit for use. A throw would leave it corked.
  const callback = params.find((param) => typeof param === 'function') as ((error: Error) => void) | undefined;
  if (callback) soon(() => callback(refusal));
  return true;
}
