import type * as Sse from 'eventsource-parser';
import { preview } from '../../redact/preview.ts';
import { lazyLibrary } from '../../util/library.ts';
import { startOf, textInBatches } from '../../util/bytes.ts';
import { fieldsOf } from '../fields.ts';
import type { Framing } from '../format.ts';
import { eventParser } from './event-parser.ts';

/** The last event of an OpenAI stream. */
export const DONE = '[DONE]';

const library = lazyLibrary<typeof Sse>('eventsource-parser');

/** Server-sent events with JSON data. The data `[DONE]` stays text. */
export const sse: Framing = {
  contentType: 'text/event-stream',
  matches(body, contentType) {
    const start = startOf(body);
    return !/^[[{]/.test(start) && (contentType.includes('event-stream') || /^(data|event|id|retry)?:/m.test(start));
  },
  decode: (body) => [...readEvents(body, JSON.parse)],
  iterate: (body) => readEvents(body, eventParser()),
  encode: (events) => events.map(dataLine).join(''),
};

/** The same, with each event named after one of its fields. */
export const sseNamedBy = (key: string): Framing => ({
  ...sse,
  encode: (events) => events.map((event) => `event: ${String(fieldsOf(event)[key])}\n${dataLine(event)}`).join(''),
});

export const namedSse = sseNamedBy('type');

interface Batch {
  events: Sse.EventSourceMessage[];
  /** The body ends before the blank line that would end this event. */
  isTail: boolean;
}

/** The events of a body as text, some at a time. */
export function* sseBatches(body: Uint8Array): Generator<Batch> {
  const events: Batch['events'] = [];
  const parser = library().createParser({ onEvent: (event) => events.push(event) });
  let isFirst = true;
  for (const text of textInBatches(body)) {
    // The parser would take a byte order mark for the start of a field's name.
    parser.feed(isFirst ? text.trimStart() : text);
    isFirst = false;
    yield { events: events.splice(0), isTail: false };
  }
  parser.feed('\n\n');
  yield { events, isTail: true };
}

/** The parsed data of each event. Only the last may be broken, since that is where a stream is cut. */
function* readEvents(body: Uint8Array, parse: (text: string) => unknown): Generator {
  let count = 0;
  for (const { events, isTail } of sseBatches(body)) {
    for (const { data } of events) {
      const text = data.trim();
      if (text === '') continue;
      count++;
      try {
        yield text === DONE ? DONE : parse(data);
      } catch {
        if (!isTail) throw new Error(`event ${count} of the stream is not JSON: ${preview(data)}`);
      }
    }
  }
}

function dataLine(data: unknown): string {
  return `data: ${data === DONE ? DONE : JSON.stringify(data)}\n\n`;
}
