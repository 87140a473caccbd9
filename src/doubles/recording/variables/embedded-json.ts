// Tool arguments and results travel as JSON text inside the JSON of a request.
import { readJson } from '../../../util/values.ts';

/** A value as it stands inside JSON text, which may be inside JSON text. */
export const escapeJson = (value: string, depth: number): string =>
  depth === 0 ? value : escapeJson(JSON.stringify(value).slice(1, -1), depth - 1);

/** The reverse, or nothing for text that cannot stand there. */
export function unescapeJson(text: string, depth: number): string | undefined {
  if (depth === 0) return text;
  const value = readJson(`"${text}"`) as string | undefined;
  return value === undefined ? undefined : unescapeJson(value, depth - 1);
}

/** The ways in which a value may be written, each with its depth. */
export function spellingsOf(value: string): [text: string, depth: number][] {
  const depths = escapeJson(value, 1) === value ? [0] : [0, 1, 2, 3];
  return depths.map((depth) => [escapeJson(value, depth), depth]);
}
