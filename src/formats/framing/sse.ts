import type * as Sse from 'eventsource-parser';
import { preview } from '../../redact/preview.ts';
import { lazyLibrary } from '../../util/library.ts';
import { startOf, toText } from '../../util/bytes.ts';
import { fieldsOf } from '../fields.ts';
import type { Framing } from '../format.ts';
import { eventParser } from './event-parser.ts';

/** The last event of an OpenAI stream. */
export const DONE = '[DONE]';

const LINE_FEED = 10;
/** About how much of a stream is decoded at a time. */
const BATCH_BYTES = 16_384;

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

/** The parsed data of each event. Only the last may be broken, since that is where a stream is cut. */
function* readEvents(body: Uint8Array, parse: (text: string) => unknown): Generator {
  const events: unknown[] = [];
  let given = 0;
  let isTail = false;
  const parser = library().createParser({
    onEvent({ data }) {
      const text = data.trim();
      if (text === '') return;
      try {
        events.push(text === DONE ? DONE : parse(data));
      } catch {
        if (!isTail) throw new Error(`event ${given + events.length + 1} of the stream is not JSON: ${preview(data)}`);
      }
    },
  });
  for (let start = 0, end; start < body.length; start = end) {
    // A line feed is never part of another character.
    end = body.indexOf(LINE_FEED, start + BATCH_BYTES) + 1 || body.length;
    const text = toText(body.subarray(start, end));
    parser.feed(start === 0 ? text.trimStart() : text);
    given += events.length;
    yield* events.splice(0);
  }
  isTail = true;
  parser.feed('\n\n');
  yield* events;
}

function dataLine(data: unknown): string {
  return `data: ${data === DONE ? DONE : JSON.stringify(data)}\n\n`;
}
