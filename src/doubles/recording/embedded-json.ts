// Tool arguments and results travel as JSON text inside the JSON of a request.
import { readJson } from '../../util/values.ts';

/** The object or list that a string holds as JSON, if it does. */
export function embeddedJson(text: string): unknown {
  return /^\s*[[{]/.test(text) ? readJson(text) : undefined;
}

/** Changes the data in JSON text, and keeps the text as it was if the data stays the same. */
export function changeEmbedded(text: string, data: unknown, change: (data: unknown) => unknown): string {
  const changed = JSON.stringify(change(data));
  return changed === JSON.stringify(data) ? text : changed;
}
