// One request of another process: reported to its run, then answered by a double or passed on to the provider.
import type * as Http from 'node:http';
import { Endpoints, type RequestHead } from '../../formats/endpoints.ts';
import { headersOf, NO_RESPONSE, type WireResponse } from '../../runtime/model-double.ts';
import { inScope, type Scope } from '../../runtime/scope.ts';
import { now } from '../../util/clock.ts';
import { lazyLibrary } from '../../util/library.ts';
import { nextTurn } from '../../util/timers.ts';
import { admit, type ExchangeScope } from '../admit.ts';
import { Exchange } from '../exchange.ts';
import { readHeaders } from '../headers.ts';

const clients = { 'http:': lazyLibrary<typeof Http>('node:http'), 'https:': lazyLibrary<typeof Http>('node:https') };

/** These describe one connection, and not the message. */
const PER_CONNECTION = /^(host|connection|keep-alive|transfer-encoding|te|trailer|expect|proxy-.*)$/;

const endToEnd = (headers: Http.IncomingHttpHeaders): Http.IncomingHttpHeaders =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => !PER_CONNECTION.test(name)));

/** The address that a process meant. */
export function targetOf(base: string, rest: string): URL {
  const url = new URL(base.replace(/\/+$/, '') + rest);
  // The AI SDK adds the version to Anthropic's own address, and to no other.
  if (url.host === 'api.anthropic.com' && url.pathname.startsWith('/messages')) url.pathname = `/v1${url.pathname}`;
  return url;
}

export interface RelayedRequest {
  incoming: Http.IncomingMessage;
  base: string;
  url: URL;
  body: Buffer;
}

export async function relayRequest(
  scope: Scope,
  { incoming, base, url, body }: RelayedRequest,
  response: Http.ServerResponse,
): Promise<void> {
  const { run } = scope;
  // The process has this as a model's base URL, so a double must keep in whatever is sent there.
  run.endpoints.include(new Endpoints({ endpoints: [{ url: base }] }));
  const head = { method: incoming.method!, url, headers: readHeaders(endToEnd(incoming.headers)) };
  const exchange = inScope(scope, () => admit(scope, head, body.length > 0 ? body : undefined));
  if (exchange?.answer === 'hang') return;
  if (exchange?.answer) return answer(response, exchange.answer);

  try {
    await forward(scope, head, body, response, exchange);
  } catch (error) {
    exchange?.fail(error);
    throw error;
  }
}

async function answer(response: Http.ServerResponse, given: WireResponse): Promise<void> {
  const { status, body, cut, stall } = given;
  if (status !== NO_RESPONSE) {
    response.writeHead(status, headersOf(given));
    if (!cut) return void response.end(body);
    await new Promise((resolve) => response.write(body, resolve));
  }
  await (stall?.until ?? nextTurn());
  response.destroy();
}

async function forward(
  scope: Scope,
  { method, url, headers }: RequestHead,
  body: Buffer,
  response: Http.ServerResponse,
  exchange: Exchange | undefined,
): Promise<void> {
  const { run } = scope;
  // Under an exchange that is on its way down, the taps of this process leave the request alone.
  const below: ExchangeScope = { ...scope, exchange: new Exchange(now(), undefined) };
  const client = clients[url.protocol as keyof typeof clients]();
  const options = { method, headers: { ...headers, 'accept-encoding': 'identity' } };
  const reply = await new Promise<Http.IncomingMessage>((resolve, reject) => {
    const outgoing = inScope(below, () => client.request(url, options, resolve).on('error', reject).end(body));
    response.on('close', () => {
      if (response.writableEnded) return;
      exchange?.fail(Object.assign(new Error('the process closed its connection'), { name: 'AbortError' }));
      outgoing.destroy();
    });
  });

  const { 'content-type': contentType = '', 'content-encoding': encoding } = reply.headers;
  exchange?.begin(reply.statusCode!, contentType, encoding);
  exchange?.noteHeaders((name) => reply.headers[name]);
  response.writeHead(reply.statusCode!, endToEnd(reply.headers)).flushHeaders();
  const isStream = !encoding && /event-stream|ndjson/.test(contentType);
  const mustHold = exchange?.needsResponse ? (isStream ? completesCall() : () => true) : () => false;
  const held: Buffer[] = [];
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    exchange?.data(chunk);
    if (held.length > 0 || mustHold(chunk)) held.push(chunk);
    else response.write(chunk);
  }
  exchange?.end();
  if (exchange && (run.stopped || run.closed)) response.destroy();
  else response.end(Buffer.concat(held));
}

const CALL_BEGINS = /"(tool_use|tool_calls|\w+_call|functionCall)"/;
const CALL_ENDS = /content_block_stop|output_item\.done|"finish_reason": ?"|"functionCall"/;
const OVERLAP = 32;

/**
 * Finds the chunk of a stream that completes its first tool call. A process runs a tool as soon as it has the call,
 * so the rest waits until the run has seen the whole reply. A wrong match only delays it.
 */
function completesCall(): (chunk: Buffer) => boolean {
  let hasBegun = false;
  let tail = '';
  return (chunk) => {
    const text = tail + chunk.toString('latin1');
    tail = text.slice(-OVERLAP);
    const from = hasBegun ? 0 : text.search(CALL_BEGINS);
    hasBegun = from >= 0;
    return hasBegun && CALL_ENDS.test(text.slice(from));
  };
}
