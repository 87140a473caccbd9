import type * as Smithy from '@smithy/core/event-streams';
import { preview } from '../../redact/preview.ts';
import { toBytes, toText } from '../../util/bytes.ts';
import { lazyLibrary } from '../../util/library.ts';
import { mapValues, readJson } from '../../util/values.ts';
import { fieldsOf } from '../fields.ts';
import type { Framing } from '../format.ts';

/** One message of an AWS event stream. It has the name of an `event`, of an `exception` or of an `error`. */
export interface AwsEvent {
  event?: string;
  exception?: string;
  error?: string;
  data: unknown;
}

const library = lazyLibrary<typeof Smithy>('@smithy/core/event-streams');
export const newCodec = (): Smithy.EventStreamCodec => new (library().EventStreamCodec)(toText, toBytes);

const CONTENT_TYPE = 'application/vnd.amazon.eventstream';
/** A message begins with its length, the length of its headers, and a checksum of the two. */
const PRELUDE_BYTES = 12;

/** AWS's binary event stream with JSON payloads. The base64 in a `chunk` is decoded, so `data` is the model's own event. */
export const awsEventStream: Framing = {
  contentType: CONTENT_TYPE,
  // No text begins with a zero byte, and every message under 16 MB does.
  matches: (body, contentType) => (body.length > 0 ? body[0] === 0 : contentType.includes(CONTENT_TYPE)),
  decode(body) {
    const codec = newCodec();
    const events: AwsEvent[] = [];
    let rest = Buffer.from(body.buffer, body.byteOffset, body.byteLength);
    while (rest.length >= PRELUDE_BYTES && rest.length >= rest.readUInt32BE()) {
      const length = rest.readUInt32BE();
      events.push(readMessage(codec.decode(rest.subarray(0, length))));
      rest = rest.subarray(length);
    }
    return events;
  },
  encode(events) {
    const codec = newCodec();
    return Buffer.concat((events as AwsEvent[]).map((event) => codec.encode(writeMessage(event))));
  },
};

type Message = ReturnType<Smithy.EventStreamCodec['decode']>;

function readMessage({ headers, body }: Message): AwsEvent {
  const header = (name: string): string => (headers[name]?.type === 'string' ? headers[name].value : '');
  const kind = header(':message-type');
  if (kind === 'error') return { error: header(':error-code'), data: { message: header(':error-message') } };
  // `p` pads a message, so that its length says nothing of its tokens.
  const { p: _padding, ...data } = fieldsOf(payloadOf(body));
  if (kind === 'exception') return { exception: header(':exception-type'), data };
  const event = header(':event-type');
  return { event, data: event === 'chunk' ? payloadOf(Buffer.from(String(data.bytes), 'base64')) : data };
}

function payloadOf(bytes: Uint8Array): unknown {
  const payload = bytes.length === 0 ? {} : readJson(toText(bytes));
  if (payload === undefined) throw new Error(`an event of the stream is not JSON: ${preview(toText(bytes))}`);
  return payload;
}

function writeMessage({ event = '', exception, error, data }: AwsEvent): Message {
  const message = (kind: string, headers: Record<string, string>, payload: string): Message =>
    messageOf({ ...headers, ':message-type': kind }, Buffer.from(payload));
  if (error !== undefined) {
    return message('error', { ':error-code': error, ':error-message': String(fieldsOf(data).message) }, '');
  }
  const json = JSON.stringify(data);
  const type = { ':content-type': 'application/json' };
  if (exception !== undefined) return message('exception', { ':exception-type': exception, ...type }, json);
  return message('event', { ':event-type': event, ...type }, json);
}

/** A `chunk` holds its payload in base64. */
export function messageOf(headers: Record<string, string>, payload: Buffer): Message {
  const isChunk = headers[':event-type'] === 'chunk';
  return {
    headers: mapValues(headers, (value) => ({ type: 'string', value })) as Message['headers'],
    body: isChunk ? toBytes(JSON.stringify({ bytes: payload.toString('base64') })) : payload,
  };
}
