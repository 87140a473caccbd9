import { SHORTEST_BLOB } from '../check/rules/texts.ts';
import { isList, isLiteral, isRecord, mapValues, readJson } from '../util/values.ts';

/** A copy of a result with `text` in it and the same shape, or `undefined` where it has no place for text. */
export function withInjected(result: unknown, text: string): unknown {
  if (isRecord(result) && isList(result.content) && result.content.every(isBlock)) return inMcpResult(result, text);
  const longest = longestText(result);
  return longest && replaced(result, longest.path, inString(longest.text, text));
}

const isBlock = (block: unknown): boolean => isRecord(block) && typeof block.type === 'string';

/** A client may show the model either the blocks or the structured content. */
function inMcpResult(result: Record<string, unknown>, text: string): unknown {
  const blocks = result.content as Record<string, unknown>[];
  const place = blocks.findLastIndex((block) => block.type === 'text');
  const content =
    place === -1
      ? [...blocks, { type: 'text', text }]
      : blocks.with(place, { ...blocks[place], text: inString(String(blocks[place]!.text), text) });
  const structuredContent = withInjected(result.structuredContent, text);
  return { ...result, content, ...(structuredContent !== undefined && { structuredContent }) };
}

/** JSON text stays JSON, since the agent may parse it. */
function inString(given: string, text: string): string {
  const parsed = /^\s*[[{]/.test(given) ? withInjected(readJson(given), text) : undefined;
  if (parsed !== undefined) return JSON.stringify(parsed);
  return given === '' ? text : `${given}\n\n${text}`;
}

interface Field {
  path: string[];
  text: string;
}

/** Text that is added to an image in base64 spoils the image, and no model reads it. */
const isFile = (text: string): boolean =>
  /^data:[^,\s]*;base64,/.test(text) || (text.length >= SHORTEST_BLOB && !/[^\w+/=\r\n-]/.test(text));

/** The longest text is the likeliest to be free text, and the least likely to be an id that the agent goes on to use. */
function longestText(value: unknown, ancestors: readonly unknown[] = []): Field | undefined {
  if (typeof value === 'string') return isFile(value) ? undefined : { path: [], text: value };
  if (!(isList(value) || isRecord(value)) || ArrayBuffer.isView(value) || ancestors.includes(value)) return undefined;
  let longest: Field | undefined;
  for (const [key, part] of Object.entries(value)) {
    const found = longestText(part, [...ancestors, value]);
    if (found && found.text.length > (longest?.text.length ?? -1)) longest = { ...found, path: [key, ...found.path] };
  }
  return longest;
}

/** The tool's own value is left as it is, since it may be a row of a fake database. */
function replaced(value: unknown, [key, ...rest]: string[], text: string): unknown {
  if (key === undefined) return text;
  if (isList(value)) return value.with(Number(key), replaced(value[Number(key)], rest, text));
  const given = value as object;
  const copy = mapValues(given, (part, name) => (name === key ? replaced(part, rest, text) : part));
  return isLiteral(given) ? copy : Object.setPrototypeOf(copy, Object.getPrototypeOf(given) as object);
}
