// Each request repeats most of the one before. Kept whole, a run would grow with the square of its length.
import { sha256 } from '../../util/digest.ts';
import { isList, isRecord, mapValues } from '../../util/values.ts';

/** A shorter string is not worth sharing. */
const LONG_TEXT = 1000;

export const isLongText = (value: unknown): value is string => typeof value === 'string' && value.length >= LONG_TEXT;

/** Keeps one copy of each message, tool and long text, so that what has been done for it once is known by identity. */
export class Parts {
  readonly #byDigest = new Map<string, unknown>();
  readonly #all = new Set<unknown>();
  /** What came after each part last time, or first in each field. Most often it comes there again. */
  readonly #successors = new Map<unknown, unknown>();

  has(value: unknown): boolean {
    return this.#all.has(value);
  }

  /** A request's body, made of the parts that earlier ones had too. */
  share(body: unknown): unknown {
    return isRecord(body) ? mapValues(body, (field, key) => this.shareField(field, key)) : body;
  }

  shareField(field: unknown, key: string): unknown {
    let previous: unknown = key;
    const shareOne = (value: unknown): unknown => {
      if (!isRecord(value) && !isLongText(value)) return value;
      const guess = this.#successors.get(previous);
      const part = isSame(guess, value) ? guess : this.#find(value);
      this.#successors.set(previous, part);
      return (previous = part);
    };
    return isList(field) ? field.map(shareOne) : shareOne(field);
  }

  #find(value: unknown): unknown {
    const digest = sha256(JSON.stringify(value));
    if (!this.#byDigest.has(digest)) this.#byDigest.set(digest, value);
    const part = this.#byDigest.get(digest);
    this.#all.add(part);
    return part;
  }
}

/** Equality of JSON data. Node's own takes several times as long, and this runs on each request's whole history. */
export function isSame(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!isSame(a[key], b[key])) return false;
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}
