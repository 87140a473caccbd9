// The stored form of a recording.
import { toTraceError } from '../../errors/errors.ts';
import { assertShape, type Check, is, list, object, optional, text } from '../../import/shape.ts';
import { preview } from '../../redact/preview.ts';
import { decode } from '../../trace/stored.ts';
import { isList, isRecord } from '../../util/values.ts';
import { fillWith } from './variables/bindings.ts';

export const RECORDING_VERSION = 4;

/** One run, or one conversation. The strings of its input and its exchanges are templates. */
export interface Recording {
  tracespecRecording: 1 | 2 | 3 | typeof RECORDING_VERSION;
  recordedAt: string;
  /** The spec's path from the recording's folder, and the test's titles, as far as the runner gave them. */
  spec?: string | undefined;
  test?: readonly string[] | undefined;
  input?: unknown;
  /** One for each turn. */
  durationsMs: readonly number[];
  exchanges: readonly Recorded[];
  /** What each variable stood for, but for credentials and masked values. */
  variables?: Readonly<Record<string, string>> | undefined;
}

export type Recorded = HttpExchange | ToolExchange;
export type RecordedRequest = Recorded['request'];

export interface HttpExchange {
  request: {
    method: string;
    url: string;
    /** Those that say what is asked. Where a file has none, any will do. */
    headers?: Readonly<Record<string, string>>;
    json?: unknown;
    text?: string;
    sha256?: string;
  };
  at: string;
  durationMs: number;
  /** Why an earlier try of this request, which is not replayed, was given up. */
  earlierTry?: string | undefined;
  response: StoredResponse;
}

/** It has one of `json`, `events`, `text` and `bytes`. */
export interface StoredResponse {
  status: number;
  contentType: string;
  /** What a gateway's header said that the request cost. */
  costUsd?: number;
  cut?: true;
  /** Why the agent gave up after this much. With status 0, nothing had come. */
  abandoned?: string;
  json?: unknown;
  /** How `events` are laid out, unless as server-sent events. */
  framing?: 'ndjson' | 'jsonArray' | 'awsEventStream';
  events?: readonly StoredEvent[];
  text?: string;
  /** A `Uint8Array` in its stored form. */
  bytes?: unknown;
}

/** `text` is data that is not JSON. */
export interface StoredEvent {
  event?: string | undefined;
  /** How many events it stands for. A field of `data` that differs between them is a `Column`. */
  times?: number;
  data?: unknown;
  text?: string;
  /** Those of an AWS message that has `text`, and its encoding unless that is UTF-8. */
  headers?: Readonly<Record<string, string>>;
  encoding?: 'latin1' | undefined;
  /** It stopped short, or could not be read. Of such an AWS message nothing else is saved. */
  damaged?: 'length' | 'content';
}

export interface ToolExchange {
  request: { tool: string; args: unknown };
  durationMs: number;
  /** `sync` where the tool did not return a promise, and `inheritedName` where its error had no `name` of its own. */
  response: { sync?: true; result?: unknown; threw?: unknown; isError?: true; inheritedName?: string };
}

export const isHttp = (exchange: Recorded): exchange is HttpExchange => !isToolRequest(exchange.request);

export const isToolRequest = (request: RecordedRequest): request is ToolExchange['request'] => 'tool' in request;

export class VersionError extends Error {}

/** Throws unless this version can read the data. */
export function assertVersion(data: unknown): asserts data is Record<string, unknown> {
  if (!isRecord(data) || data.tracespecRecording === undefined) throw new Error('it is not a tracespec recording');
  if (![1, 2, 3, RECORDING_VERSION].includes(data.tracespecRecording as number)) {
    throw new VersionError(
      `it has version ${preview(data.tracespecRecording)}, and this tracespec reads up to ${RECORDING_VERSION}`,
    );
  }
}

/** Throws an error that says what is wrong with the data. */
export function assertStoredRecording(data: unknown): Recording {
  assertShape(data, recordingShape);
  return data as Recording;
}

const date = is('a date', (value) => typeof value === 'string' && !Number.isNaN(Date.parse(value)));
const duration = is('a number, 0 or more', (value) => typeof value === 'number' && value >= 0);
const httpStatus = is('an HTTP status', (value) => typeof value === 'number' && /^[2-5]\d\d$/.test(String(value)));
const event = is(
  'an event with `data` or `text`',
  (value) =>
    isRecord(value) &&
    ('data' in value || 'damaged' in value || !text(value.text)) &&
    Number.isSafeInteger(value.times ?? 1),
);

const framing = is('"ndjson", "jsonArray" or "awsEventStream"', (value) =>
  ['ndjson', 'jsonArray', 'awsEventStream'].includes(value as string),
);

const storedValue: Check = (value) => {
  try {
    decode(fillWith(value, () => '0000'));
    return object({})(value);
  } catch (error) {
    return { path: '', expected: `a stored value (${toTraceError(error).message})`, value };
  }
};

const httpResponse: Check = (value) => {
  if (!isRecord(value)) return object({})(value);
  // Status 0 stands for a request that was given up before any response.
  const head = value.status === 0 ? object({ abandoned: text }) : object({ status: httpStatus });
  return head(value) ?? object({ contentType: text, ...bodyFields(value) })(value);
};

function bodyFields({ json, events, bytes, base64 }: Record<string, unknown>): Record<string, Check> {
  if (events !== undefined) return { events: list(event), framing: optional(framing) };
  if (json !== undefined) return {};
  if (bytes !== undefined) return { bytes: storedValue };
  // Versions 1 to 3 have `base64`.
  return base64 === undefined ? { text } : { base64: text };
}

const toolExchange = object({ request: object({ tool: text }), durationMs: duration, response: storedValue });
const httpExchange = object({ request: object({ url: text }), at: date, durationMs: duration, response: httpResponse });

const recordingShape = object({
  recordedAt: date,
  spec: optional(text),
  test: optional(list(text)),
  variables: optional(is('an object of texts', (value) => isRecord(value) && !list(text)(Object.values(value)))),
  durationsMs: is('a list of durations', (value) => isList(value) && value.length > 0 && !list(duration)(value)),
  exchanges: list((value) =>
    (isRecord(value) && isRecord(value.request) && 'tool' in value.request ? toolExchange : httpExchange)(value),
  ),
});
