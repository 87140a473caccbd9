// The texts in a call's arguments or result, and in what the user said.
import { isUtf8 } from 'node:buffer';
import { sha256 } from '../../util/digest.ts';
import { isUnknown, kindOf, readJson } from '../../util/values.ts';
import { Cursor, type History } from './history.ts';

/** Each value as text, and each key that `takesKey` accepts. */
export function textsIn(value: unknown, takesKey?: (key: string) => boolean, leaves: string[] = []): string[] {
  if (typeof value !== 'object') leaves.push(`${value as string | undefined}`);
  else if (value === null || isUnknown(value)) return leaves;
  else if (ArrayBuffer.isView(value)) leaves.push(textOfBytes(value));
  else if (kindOf(value) === 'Date') leaves.push((value as Date).toJSON() ?? 'Invalid Date');
  else if (Symbol.iterator in value) for (const item of value as Iterable<unknown>) textsIn(item, takesKey, leaves);
  else {
    for (const key of Object.keys(value)) {
      if (takesKey?.(key)) leaves.push(key);
      textsIn((value as Record<string, unknown>)[key], takesKey, leaves);
    }
  }
  return leaves;
}

/** Bytes that are not text are one value, as they are in base64. */
function textOfBytes({ buffer, byteOffset, byteLength }: ArrayBufferView): string {
  const bytes = Buffer.from(buffer, byteOffset, byteLength);
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'base64');
}

export const jsonIn = (text: string): unknown => (/^\s*["[{]/.test(text) ? readJson(text) : undefined);

const everyKey = (): boolean => true;

/** The keys and values of a result or of arguments. JSON text counts as what it holds too, at any depth. */
export function keysAndValuesOf(value: unknown): string[] {
  const texts = textsIn(value, everyKey);
  for (let place = 0; place < texts.length; place++) {
    const parsed = jsonIn(texts[place]!);
    if (parsed !== undefined) textsIn(parsed, everyKey, texts);
  }
  return texts;
}

export const SHORTEST_BLOB = 1024;
export const BLOB = new RegExp(String.raw`(?<![\w+/])[\w+/][\w+/-]{${SHORTEST_BLOB - 1}}[\w+/-]*`, 'g');

/** An image or a file in base64 has no words. It is one value, for which its digest stands. */
export function withoutBlobs(text: string): string {
  return text.length < SHORTEST_BLOB ? text : text.replace(BLOB, (blob) => sha256(blob));
}

/** Gives a function that hands `take` whatever the user has said since it was last called. */
export function userTextReader(history: History, take: (text: string, tick: number) => void): () => void {
  const { userMessages, input } = history;
  // An input that is not text, such as `{ orderId }`, is still what the user said. A list may hold later turns.
  if (userMessages.length === 0 && input != null && !Array.isArray(input)) {
    for (const leaf of textsIn(input)) take(leaf, 0);
  }
  const cursor = new Cursor(userMessages);
  return () => cursor.read(({ text, tick }) => take(text, tick));
}
