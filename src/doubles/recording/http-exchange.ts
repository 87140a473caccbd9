import { isUtf8 } from 'node:buffer';
import {
  type ExchangeOutcome,
  LEFT,
  NO_RESPONSE,
  type WireRequest,
  type WireResponse,
} from '../../runtime/model-double.ts';
import { toBytes, toText } from '../../util/bytes.ts';
import { isSecretParameter } from '../../transport/headers.ts';
import { decode, encode } from '../../trace/stored.ts';
import { readJson } from '../../util/values.ts';
import { sha256 } from '../../util/digest.ts';
import type { HttpExchange, StoredResponse } from './recording.ts';
import { restoreStream, storeStream } from './streams.ts';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** All that identifies a request. Most headers are left out, as they hold credentials and the SDK's version. */
export function storeRequest({
  method,
  url,
  headers = {},
  contentType,
  raw,
  body,
}: WireRequest): HttpExchange['request'] {
  const head = { method, url: stableAddress(url), ...(Object.keys(headers).length > 0 && { headers }) };
  if (body !== undefined) return { ...head, json: body };
  if (raw === undefined || raw.length === 0) return head;

  // An upload is kept as a digest, without the random boundary between its parts.
  const boundary = /boundary="?([^";]+)/.exec(contentType)?.[1];
  if (boundary) return { ...head, sha256: sha256(Buffer.from(raw).toString('latin1').replaceAll(boundary, '')) };
  return typeof raw === 'string' || isUtf8(raw) ? { ...head, text: toText(raw) } : { ...head, sha256: sha256(raw) };
}

/** Without credentials, and without the port of a local server, which is often a new one each time. */
function stableAddress(url: URL): string {
  const origin = LOOPBACK.test(url.hostname) ? `${url.protocol}//localhost` : url.origin;
  if (!url.search) return origin + url.pathname;
  const query = new URLSearchParams([...url.searchParams].filter(([name]) => !isSecretParameter(name)));
  query.sort();
  return origin + url.pathname + (query.size > 0 ? `?${query.toString()}` : '');
}

export function storeResponse({ response, error, isAbandoned }: ExchangeOutcome, isModel: boolean): StoredResponse {
  const { status = NO_RESPONSE, contentType = '', body = '', costUsd, cut } = response ?? {};
  // An agent that only moved on may yet wait for the end, so that reply ends where it was left.
  const head = {
    status,
    contentType,
    ...(costUsd && { costUsd }),
    ...(isAbandoned ? error !== LEFT && { abandoned: error! } : cut && { cut }),
  };
  const [bytes, type] = [toBytes(body), contentType.toLowerCase()];
  const stream = storeStream(bytes, { contentType: type, isCut: Boolean(cut || isAbandoned), isAbandoned, isModel });
  if (stream) return { ...head, ...stream };
  if (!type.includes('json') && !isUtf8(bytes)) return { ...head, bytes: encode(bytes) };

  const text = toText(body);
  const json = readJson(text.trim());
  return json === undefined ? { ...head, text } : { ...head, json };
}

/** `wait` says how long the agent has to give a request up again. */
export function restoreResponse(exchange: HttpExchange, wait: () => Promise<void>): WireResponse {
  const { response, at, durationMs, earlierTry } = exchange;
  const { status, contentType, costUsd, cut, abandoned } = response;
  const stall = abandoned === undefined ? undefined : { reason: abandoned, until: wait() };
  const original = { at: Date.parse(at), durationMs, earlierTry };
  return { status, contentType, costUsd, body: bodyOf(response), cut: cut || stall !== undefined, stall, original };
}

function bodyOf({ json, framing, events, text, bytes }: StoredResponse): string | Uint8Array {
  if (events) return restoreStream(events, framing);
  return json === undefined ? (text ?? (decode(bytes) as Uint8Array)) : JSON.stringify(json);
}
