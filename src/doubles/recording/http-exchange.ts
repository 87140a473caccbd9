import { isUtf8 } from 'node:buffer';
import type * as Sse from 'eventsource-parser';
import { framings } from '../../formats/framing/index.ts';
import {
  type ExchangeOutcome,
  LEFT,
  NO_RESPONSE,
  type WireRequest,
  type WireResponse,
} from '../../runtime/model-double.ts';
import { toBytes, toText } from '../../util/bytes.ts';
import { isSecretParameter } from '../../transport/headers.ts';
import { lazyLibrary } from '../../util/library.ts';
import { readJson } from '../../util/values.ts';
import { sha256 } from '../../util/digest.ts';
import { addEvent, eachEvent } from './event-runs.ts';
import type { HttpExchange, StoredEvent, StoredResponse } from './recording.ts';

const sse = lazyLibrary<typeof Sse>('eventsource-parser');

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

export function storeResponse({ response, error, isAbandoned }: ExchangeOutcome): StoredResponse {
  const { status = NO_RESPONSE, contentType = '', body = '', costUsd, cut } = response ?? {};
  // An agent that only moved on may yet wait for the end, so that reply ends where it was left.
  const head = {
    status,
    contentType,
    ...(costUsd && { costUsd }),
    ...(isAbandoned ? error !== LEFT && { abandoned: error! } : cut && { cut }),
  };
  const framed = framedEvents(toBytes(body), contentType.toLowerCase());
  if (framed) return { ...head, ...framed };
  const isTextual = typeof body === 'string' || /json|^text\//i.test(contentType) || isUtf8(body);
  if (!isTextual) return { ...head, base64: Buffer.from(body).toString('base64') };

  const text = toText(body);
  // A stream of JSON lines may have only one, whose newline the client waits for.
  const json = /ndjson|jsonl/i.test(contentType) ? undefined : readJson(text.trim());
  if (json !== undefined) return { ...head, json };
  const events = splitEvents(cut && !isAbandoned ? text : `${text}\n\n`);
  return events.length > 0 ? { ...head, events } : { ...head, text };
}

/** The events of a stream in a framing other than SSE, so that they can be read, and credentials found across them. */
function framedEvents(body: Uint8Array, contentType: string): Pick<StoredResponse, 'framing' | 'events'> | undefined {
  const framing = (['awsEventStream', 'ndjson'] as const).find((name) => framings[name].matches(body, contentType));
  if (!framing) return undefined;
  try {
    const events: StoredEvent[] = [];
    for (const data of framings[framing].decode(body))
      addEvent(events, framing === 'ndjson' ? { data } : (data as StoredEvent));
    return events.length > 0 || framing !== 'ndjson' ? { framing, events } : undefined;
  } catch {
    // A body that is malformed is kept as it came.
    return undefined;
  }
}

function splitEvents(text: string): StoredEvent[] {
  const events: StoredEvent[] = [];
  const onEvent = ({ event, data }: Sse.EventSourceMessage): void => {
    const json = readJson(data);
    addEvent(events, json === undefined ? { event, text: data } : { event, data: json });
  };
  sse().createParser({ onEvent }).feed(text);
  return events;
}

/** `wait` says how long the agent has to give a request up again. */
export function restoreResponse(exchange: HttpExchange, wait: () => Promise<void>): WireResponse {
  const { response, at, durationMs, earlierTry } = exchange;
  const { status, contentType, costUsd, cut, abandoned } = response;
  const stall = abandoned === undefined ? undefined : { reason: abandoned, until: wait() };
  const original = { at: Date.parse(at), durationMs, earlierTry };
  return { status, contentType, costUsd, body: bodyOf(response), cut: cut || stall !== undefined, stall, original };
}

function bodyOf({ json, framing, events, text, base64 }: StoredResponse): string | Uint8Array {
  if (events && framing) {
    return framings[framing].encode(
      Array.from(eachEvent(events), (event) => (framing === 'ndjson' ? event.data : event)),
    );
  }
  if (events) return Array.from(eachEvent(events), eventText).join('');
  return json === undefined ? (text ?? Buffer.from(base64!, 'base64')) : JSON.stringify(json);
}

function eventText({ event, data, text }: StoredEvent): string {
  const lines = text === undefined ? JSON.stringify(data) : text.replaceAll('\n', '\ndata: ');
  return `${event ? `event: ${event}\n` : ''}data: ${lines}\n\n`;
}
