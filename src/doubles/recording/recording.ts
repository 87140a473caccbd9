// The stored form of a recording.
import { toTraceError } from '../../errors/errors.ts';
import { preview } from '../../redact/preview.ts';
import { decode } from '../../trace/stored.ts';
import { isList, isRecord } from '../../util/values.ts';

/** Version 1 differs only in having no `repeats` and nothing of requests that were given up. */
export const RECORDING_VERSION = 2;

/** One run, or one conversation. */
export interface Recording {
  tracespecRecording: 1 | typeof RECORDING_VERSION;
  recordedAt: string;
  /** The spec's path from the recording's folder, and the test's titles, as far as the runner gave them. */
  spec?: string | undefined;
  test?: readonly string[] | undefined;
  input?: unknown;
  /** One for each turn. */
  durationsMs: readonly number[];
  exchanges: readonly Recorded[];
}

export type Recorded = HttpExchange | ToolExchange;
export type RecordedRequest = Recorded['request'];

export interface HttpExchange {
  request: {
    method: string;
    url: string;
    /** In a file only: the number of an earlier exchange, and how many of its items begin each list of `json`. */
    after?: number;
    repeats?: Readonly<Record<string, number>>;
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

/** It has one of `json`, `events`, `text` and `base64`. */
export interface StoredResponse {
  status: number;
  contentType: string;
  cut?: true;
  /** Why the agent gave up after this much. With status 0, nothing had come. */
  abandoned?: string;
  json?: unknown;
  events?: readonly StoredEvent[];
  text?: string;
  base64?: string;
}

/** `text` is data that is not JSON. */
export interface StoredEvent {
  event?: string | undefined;
  data?: unknown;
  text?: string;
}

export interface ToolExchange {
  request: { tool: string; args: unknown };
  durationMs: number;
  /** `sync` where the tool did not return a promise, and `inheritedName` where its error had no `name` of its own. */
  response: { sync?: true; result?: unknown; threw?: unknown; isError?: true; inheritedName?: string };
}

export const isHttp = (exchange: Recorded): exchange is HttpExchange => !isToolRequest(exchange.request);

export const isToolRequest = (request: RecordedRequest): request is ToolExchange['request'] => 'tool' in request;

/** Indented JSON with one line for each event of a stream. */
export function printRecording(recording: Recording): string {
  const print = (value: unknown, key: string, indent: string): string => {
    if (typeof value !== 'object' || value === null) return JSON.stringify(value ?? null);
    const inner = `${indent}  `;
    const lines = isList(value)
      ? value.map((item) => (key === 'events' ? JSON.stringify(item) : print(item, '', inner)))
      : Object.entries(value)
          .filter(([, field]) => field !== undefined)
          .map(([name, field]) => `${JSON.stringify(name)}: ${print(field, name, inner)}`);
    const [open, close] = isList(value) ? '[]' : '{}';
    return lines.length > 0 ? `${open}\n${inner}${lines.join(`,\n${inner}`)}\n${indent}${close}` : `${open}${close}`;
  };
  return `${print(recording, '', '')}\n`;
}

export class VersionError extends Error {}

/** Throws an error that says what is wrong with the data. */
export function assertStoredRecording(data: unknown): Recording {
  if (!isRecord(data) || data.tracespecRecording === undefined) throw new Error('it is not a tracespec recording');
  if (data.tracespecRecording !== RECORDING_VERSION && data.tracespecRecording !== 1) {
    throw new VersionError(
      `it has version ${preview(data.tracespecRecording)}, and this tracespec reads up to ${RECORDING_VERSION}`,
    );
  }

  const { recordedAt, spec = '', test = [], durationsMs, exchanges } = data;
  check(isDate(recordedAt), 'recordedAt');
  check(isText(spec) && isList(test) && test.every(isText), 'the name of its test');
  check(isList(durationsMs) && durationsMs.length > 0 && durationsMs.every(isDuration), 'durationsMs');
  check(isList(exchanges), 'exchanges');
  for (const [index, exchange] of exchanges.entries()) checkExchange(exchange, `exchange ${index + 1}`);
  return data as unknown as Recording;
}

function checkExchange(exchange: unknown, name: string): void {
  check(isRecord(exchange), name);
  const { request, response, at, durationMs } = exchange;
  check(isDuration(durationMs), `the duration of ${name}`);
  check(isRecord(request) && (isText(request.tool) || isText(request.url)), `the request of ${name}`);
  check(isRecord(response), `the response of ${name}`);
  if ('tool' in request) {
    try {
      decode(response);
    } catch (error) {
      throw new Error(`the result of ${name} is wrong: ${toTraceError(error).message}`, { cause: error });
    }
    return;
  }

  const { status, contentType, json, events, text, base64, abandoned } = response;
  const isEvent = (event: unknown): boolean => isRecord(event) && ('data' in event || isText(event.text));
  const hasBody = isList(events) ? events.every(isEvent) : !events && (json !== undefined || isText(text ?? base64));
  check(isDate(at), `the date of ${name}`);
  const isStatus = status === 0 ? isText(abandoned) : Number.isInteger(status) && /^[2-5]\d\d$/.test(String(status));
  check(isStatus, `the status of ${name}`);
  check(isText(contentType) && hasBody, `the response of ${name}`);
}

function check(isValid: boolean, what: string): asserts isValid {
  if (!isValid) throw new Error(`${what} is missing or wrong`);
}

const isText = (value: unknown): value is string => typeof value === 'string';
const isDate = (value: unknown): boolean => isText(value) && !Number.isNaN(Date.parse(value));
const isDuration = (value: unknown): boolean => typeof value === 'number' && value >= 0;
