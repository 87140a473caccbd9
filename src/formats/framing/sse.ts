import type * as Sse from 'eventsource-parser';
import { preview } from '../../redact/preview.ts';
import { lazyLibrary } from '../../util/library.ts';
import { startOf, toText } from '../../util/bytes.ts';
import { fieldsOf } from '../fields.ts';
import type { Framing } from '../format.ts';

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
  decode: (body) => readEvents(toText(body).trimStart()),
  encode: (events) => events.map(dataLine).join(''),
};

/** The same, with each event named after one of its fields. */
export const sseNamedBy = (key: string): Framing => ({
  ...sse,
  encode: (events) => events.map((event) => `event: ${String(fieldsOf(event)[key])}\n${dataLine(event)}`).join(''),
});

export const namedSse = sseNamedBy('type');

/** The parsed data of each event. Only the last may be broken, since that is where a stream is cut. */
function readEvents(text: string): unknown[] {
  const events: unknown[] = [];
  let isTail = false;
  const parser = library().createParser({
    onEvent({ data }) {
      if (data.trim() === '') return;
      try {
        events.push(data.trim() === DONE ? DONE : JSON.parse(data));
      } catch {
        if (!isTail) throw new Error(`event ${events.length + 1} of the stream is not JSON: ${preview(data)}`);
      }
    },
  });
  parser.feed(text);
  isTail = true;
  parser.feed('\n\n');
  return events;
}

function dataLine(data: unknown): string {
  return `data: ${data === DONE ? DONE : JSON.stringify(data)}\n\n`;
}
