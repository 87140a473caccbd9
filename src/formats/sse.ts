import type * as Sse from 'eventsource-parser';
import { preview } from '../redact/preview.ts';
import { lazyLibrary } from '../util/library.ts';

/** The last event of an OpenAI stream. */
export const DONE = '[DONE]';

const sse = lazyLibrary<typeof Sse>('eventsource-parser');

/** The parsed data of each event. Only the last may be broken, since that is where a stream is cut. */
export function readEvents(text: string): unknown[] {
  const events: unknown[] = [];
  let isTail = false;
  const parser = sse().createParser({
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

export const dataEvent = (data: unknown): string => `data: ${data === DONE ? DONE : JSON.stringify(data)}\n\n`;

export const namedEvent = (data: { type: string }): string => `event: ${data.type}\n${dataEvent(data)}`;
