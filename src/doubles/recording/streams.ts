// A stream is saved as its events, malformed or not, so that it can be read and a credential is found across them.
import { isUtf8 } from 'node:buffer';
import { messageOf, newCodec } from '../../formats/framing/aws-event-stream.ts';
import { framings } from '../../formats/framing/index.ts';
import { sseBatches } from '../../formats/framing/sse.ts';
import { toBytes, toText } from '../../util/bytes.ts';
import { isList, isRecord, mapValues, readJson } from '../../util/values.ts';
import { addEvent, eachEvent } from './event-runs.ts';
import { EventReader, printRun, readPayload } from './event-text.ts';
import type { StoredEvent, StoredResponse } from './recording.ts';

const { awsEventStream, jsonArray, ndjson } = framings;

type Headers = Record<string, string>;
type Stream = Pick<StoredResponse, 'framing' | 'events'>;

interface Body {
  contentType: string;
  /** It may stop inside an event, which the agent has then not seen. */
  isCut: boolean;
  /** The agent left it, perhaps on reading the data of an event whose blank line had not come. */
  isAbandoned?: boolean | undefined;
  /** Only a model's JSON array is a stream. */
  isModel: boolean;
}

/** Nothing, for a body that is no stream. */
export function storeStream(body: Uint8Array, { contentType, isCut, isAbandoned, isModel }: Body): Stream | undefined {
  if (awsEventStream.matches(body, contentType)) {
    const events = awsEvents(Buffer.from(body), isCut);
    // Audio and video may begin with a zero byte too.
    const isAws = contentType.includes(awsEventStream.contentType) || events.some(({ damaged }) => !damaged);
    return isAws ? { framing: 'awsEventStream', events } : undefined;
  }
  if (ndjson.matches(body, contentType)) return streamOf(jsonLines(toText(body), isCut), 'ndjson');
  if (isModel && jsonArray.matches(body, contentType)) return streamOf(elements(body, isCut), 'jsonArray');
  if (!contentType.includes('event-stream') && !isUtf8(body)) return undefined;
  const reader = new EventReader();
  for (const { events, isTail } of sseBatches(body)) {
    if (isTail && isCut && !isAbandoned) break;
    for (const { data, event } of events) reader.add(data, event);
  }
  return streamOf(reader.events);
}

const streamOf = (events: StoredEvent[], framing?: Stream['framing']): Stream | undefined =>
  events.length > 0 ? { ...(framing && { framing }), events } : undefined;

function jsonLines(text: string, isCut: boolean): StoredEvent[] {
  const reader = new EventReader();
  const lines = text.split('\n');
  const last = readPayload(lines.pop()!);
  for (const line of lines) if (line.trim()) reader.add(line);
  const { events } = reader;
  if ('data' in last) addEvent(events, last);
  else if (last.text?.trim() && !isCut) events.push({ ...last, damaged: 'length' });
  return events;
}

function elements(body: Uint8Array, isCut: boolean): StoredEvent[] {
  const events: StoredEvent[] = [];
  const whole = isCut ? attempt(() => jsonArray.decode(body)) : readJson(toText(body).trim());
  for (const data of isList(whole) ? whole : []) addEvent(events, { data });
  return events;
}

function attempt<Result>(read: () => Result): Result | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** No client reads a damaged message or what follows it, so none of that is saved. */
function awsEvents(body: Buffer, isCut: boolean): StoredEvent[] {
  const events: StoredEvent[] = [];
  for (let rest = body; rest.length > 0; rest = rest.subarray(rest.readUInt32BE())) {
    if (rest.length < 4 || rest.length < rest.readUInt32BE())
      return isCut ? events : [...events, { damaged: 'length' }];
    const message = rest.subarray(0, rest.readUInt32BE());
    const event =
      attempt(() => [...awsEventStream.decode(message)][0] as StoredEvent) ?? attempt(() => notJson(message));
    if (!event) return [...events, { damaged: 'content' }];
    addEvent(events, event);
  }
  return events;
}

function notJson(message: Uint8Array): StoredEvent {
  const decoded = newCodec().decode(message);
  const headers = mapValues(decoded.headers, (header) => (header as { value: unknown }).value) as Headers;
  const wrapper = headers[':event-type'] === 'chunk' && (JSON.parse(toText(decoded.body)) as unknown);
  const bytes = isRecord(wrapper) ? Buffer.from(String(wrapper.bytes), 'base64') : Buffer.from(decoded.body);
  const encoding = isUtf8(bytes) ? undefined : 'latin1';
  return { headers, encoding, text: bytes.toString(encoding) };
}

export function restoreStream(stored: readonly StoredEvent[], framing: Stream['framing']): string | Uint8Array {
  if (framing === 'awsEventStream') return Buffer.concat(Array.from(eachEvent(stored), awsMessage));
  if (framing === 'jsonArray') return jsonArray.encode(Array.from(eachEvent(stored), ({ data }) => data));
  const write = (run: StoredEvent): Uint8Array | Uint8Array[] => {
    const { event, text, damaged, times = 1 } = run;
    const before = framing ? '' : `${event ? `event: ${event}\n` : ''}data: `;
    const after = framing ? (damaged ? '' : '\n') : '\n\n';
    if (text === undefined) return printRun(run, before, after);
    return toBytes((before + (framing ? text : text.replaceAll('\n', '\ndata: ')) + after).repeat(times));
  };
  return Buffer.concat(stored.flatMap(write));
}

function awsMessage(event: StoredEvent): Uint8Array {
  const { headers = {}, encoding, text, damaged } = event;
  if (text === undefined && !damaged) return toBytes(awsEventStream.encode([event]));
  const message = newCodec().encode(messageOf(headers, Buffer.from(text ?? '', encoding)));
  if (damaged === 'length') return message.subarray(0, -1);
  // Its last four bytes are the checksum.
  return damaged ? message.fill(0, -4) : message;
}
