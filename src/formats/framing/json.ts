import { preview } from '../../redact/preview.ts';
import { startOf, toText } from '../../util/bytes.ts';
import type { Framing } from '../format.ts';

/** A stream that is one JSON array, with an event in each element. */
export const jsonArray: Framing = {
  contentType: 'application/json',
  matches: (body) => startOf(body).startsWith('['),
  decode: (body) => wholeElements(toText(body).trimStart()),
  encode: (events) => JSON.stringify(events),
};

/** A reply that is not streamed. */
export function parseReply(text: string): unknown {
  const json = text.trimStart();
  if (json.startsWith('{') || json.startsWith('[')) return parse(json);
  throw new Error(`the reply is neither JSON nor an event stream: ${preview(json)}`);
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
