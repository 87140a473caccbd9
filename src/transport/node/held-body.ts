// node:http and node:http2 are given a body after the request has begun, so it is held back until it has been judged.
import type { Writable } from 'node:stream';
import type { RequestHead } from '../../formats/endpoints.ts';
import type { Scope } from '../../runtime/scope.ts';
import { patch } from '../../util/patches.ts';
import { nextTurn, soon, waitAtMost } from '../../util/timers.ts';
import { admit } from '../admit.ts';
import type { Exchange } from '../exchange.ts';
import { apiByAddress, concerns, declaredSize, mayHaveModelBody, needsAdmission } from '../request.ts';

/** How long a request to a model's address may wait for its body. Some clients write none until they are connected. */
const BODY_WAIT_MS = 250;

export interface WrittenRequest {
  stream: Writable;
  /** Headers may be added until the body begins. */
  head(): RequestHead;
  /** The request must be connected, although it has not been judged. */
  connect(): void;
  /** Called once, before the held body is written. There is no exchange for other traffic. */
  route(exchange: Exchange | undefined): void;
}

/** Admits a request before its last byte is sent. Only a slow body at an address that is no model's starts out sooner. */
export function admitWhenWritten(scope: Scope, request: WrittenRequest): void {
  const { run } = scope;
  const { stream } = request;
  const write = stream.write.bind(stream);
  let chunks: Buffer[] | undefined = [];
  let held: Buffer[] = [];
  let size = 0;
  let isOverdue = false;

  const flush = (): void => {
    for (const chunk of held) write(chunk);
    held = [];
  };
  const route = (exchange: Exchange | undefined): void => {
    chunks = undefined;
    request.route(exchange);
    flush();
  };
  const mustHold = (head: RequestHead): boolean => !isOverdue || needsAdmission(run, head, declaredSize(head));

  for (const method of ['write', 'end'] as const) {
    patch<unknown[]>(stream, method, (proceed, params) => {
      const bytes = chunks && !stream.destroyed ? bytesIn(params) : undefined;
      if (!chunks || !bytes) return proceed();
      const head = request.head();
      chunks.push(bytes);
      size += bytes.length;
      if (!needsAdmission(run, head, size)) route(undefined);
      else if (method === 'end' || size === declaredSize(head)) {
        route(admit(scope, head, size > 0 ? Buffer.concat(chunks) : undefined));
      } else if (mustHold(head)) {
        held.push(bytes);
        const callback = params.find((param) => typeof param === 'function');
        if (callback) soon(callback as () => void);
        return true;
      }
      return proceed();
    });
  }

  const isForModel = (head: RequestHead): boolean => concerns(run, apiByAddress(run.endpoints, head));
  void nextTurn().then(async () => {
    const head = request.head();
    if (chunks && size === 0 && (isForModel(head) || run.endpoints.hasKnownPath(head))) {
      await waitAtMost(new Promise((resolve) => stream.once('close', resolve)), BODY_WAIT_MS);
    }
    if (!chunks || stream.destroyed) return;
    isOverdue = true;
    // A body that is not JSON, such as a stream of audio, may never end.
    if (isForModel(head) && !mayHaveModelBody(run.endpoints, head, 0) && declaredSize(head) === undefined) {
      route(admit(scope, head, undefined));
    } else if (size === 0 || !mustHold(head)) {
      request.connect();
      flush();
    }
  });
}

/** A copy, since the writer may reuse its buffer. Nothing for what the stream itself will refuse. */
function bytesIn([chunk, encoding]: unknown[]): Buffer | undefined {
  if (typeof chunk === 'string')
    return Buffer.from(chunk, typeof encoding === 'string' ? (encoding as BufferEncoding) : 'utf8');
  if (ArrayBuffer.isView(chunk)) return Buffer.from(chunk as Uint8Array);
  return !chunk || typeof chunk === 'function' ? Buffer.of() : undefined;
}
