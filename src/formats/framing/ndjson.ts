import { preview } from '../../redact/preview.ts';
import { startOf, toText } from '../../util/bytes.ts';
import { readJson } from '../../util/values.ts';
import type { Framing } from '../format.ts';

/** One JSON value on each line. */
export const ndjson: Framing = {
  contentType: 'application/x-ndjson',
  // In indented JSON, no second line begins with a brace.
  matches: (body, contentType) => /ndjson|jsonl/.test(contentType) || /^\{.*\}\r?\n\{/.test(startOf(body)),
  decode(body) {
    const lines = toText(body).split('\n');
    return lines.flatMap((line, index) => {
      const event = readJson(line.trim());
      if (event !== undefined) return [event];
      // Only the last line may be broken, since that is where a stream is cut.
      if (line.trim() === '' || index === lines.length - 1) return [];
      throw new Error(`line ${index + 1} of the stream is not JSON: ${preview(line)}`);
    });
  },
  encode: (events) => events.map((event) => `${JSON.stringify(event)}\n`).join(''),
};
