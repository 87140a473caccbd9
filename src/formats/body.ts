import { preview } from '../redact/preview.ts';
import type { Format, ModelReply } from './format.ts';
import { readEvents } from './sse.ts';

/**
 * The reply in a response body: JSON, server-sent events, or Gemini's stream of one JSON array. Gateways mislabel
 * these, so the first character decides, and the content type only tells an empty stream from a foreign body.
 */
export function readBody(format: Format, text: string, contentType?: string | null): ModelReply {
  const body = text.trimStart();
  if (body.startsWith('[')) return format.readStream(wholeElements(body));
  if (body.startsWith('{')) return format.readReply(parse(body));

  const events = readEvents(body);
  if (events.length > 0 || contentType?.toLowerCase().includes('event-stream')) return format.readStream(events);
  throw new Error(`the reply is neither JSON nor an event stream: ${preview(body)}`);
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    // The parser's own message quotes the text, credentials and all.
    throw new Error(`the reply is cut off or not valid JSON: ${preview(json)}`);
  }
}

/** The objects of a JSON array that may stop anywhere. */
function wholeElements(json: string): unknown[] {
  let end = 1;
  let depth = 0;
  let inString = false;
  for (let at = 1; at < json.length; at++) {
    const char = json[at];
    if (char === '"') inString = !inString;
    else if (inString) at += char === '\\' ? 1 : 0;
    else if (char === '{') depth++;
    else if (char === '}' && --depth === 0) end = at + 1;
  }
  return parse(`${json.slice(0, end)}]`) as unknown[];
}
