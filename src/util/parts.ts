// Each request repeats most of the one before. Kept whole, a run would grow with the square of its length.
import { sha256 } from './digest.ts';
import { isList, isRecord, mapValues } from './values.ts';

/** A shorter string is not worth sharing. */
const LONG_TEXT = 1000;

export const isLongText = (value: unknown): value is string => typeof value === 'string' && value.length >= LONG_TEXT;

/** Keeps one copy of each message, tool and long text, so that what has been done for it once is known by identity. */
export class Parts {
  /** A part that is alone with its size needs no digest. `undefined` once a second has come. */
  readonly #bySize = new Map<number, unknown>();
  readonly #byDigest = new Map<string, unknown>();
  readonly #all = new Set<unknown>();
  /** What came after each part last time, or first in each field. Most often it comes there again. */
  readonly #successors = new Map<unknown, unknown>();

  has(value: unknown): boolean {
    return this.#all.has(value);
  }

  /** A request's body, made of the parts that earlier ones had too. */
  share<Body>(body: Body): Body {
    return isRecord(body) ? (mapValues(body, (field, key) => this.shareField(field, key)) as Body) : body;
  }

  shareField(field: unknown, key: string): unknown {
    let previous: unknown = key;
    const shareOne = (value: unknown): unknown => {
      if (!isRecord(value) && !isLongText(value)) return value;
      if (isRecord(value) && this.#all.has(value)) return (previous = value);
      const guess = this.#successors.get(previous);
      const part = isSame(guess, value, true) ? guess : this.#find(value);
      this.#successors.set(previous, part);
      return (previous = part);
    };
    return isList(field) ? field.map(shareOne) : shareOne(field);
  }

  #find(value: unknown): unknown {
    const size = sizeOf(value);
    const [isFirst, alone] = [!this.#bySize.has(size), this.#bySize.get(size)];
    this.#bySize.set(size, isFirst ? value : undefined);
    if (alone) this.#findByDigest(alone);
    const part = isFirst ? value : this.#findByDigest(value);
    this.#all.add(part);
    return part;
  }

  #findByDigest(value: unknown): unknown {
    const digest = sha256(JSON.stringify(value));
    if (!this.#byDigest.has(digest)) this.#byDigest.set(digest, value);
    return this.#byDigest.get(digest);
  }
}

/** The length of all the strings in some JSON data. */
function sizeOf(value: unknown): number {
  if (typeof value !== 'object' || value === null) return typeof value === 'string' ? value.length : 0;
  return Object.values(value).reduce((sum: number, inner) => sum + sizeOf(inner), 0);
}

/** Equality of JSON data. Node's own takes several times as long, and this runs on each request's whole history. */
export function isSame(a: unknown, b: unknown, inKeyOrder = false): boolean {
  if (a === b) return true;
  if (isList(a)) return isList(b) && a.length === b.length && a.every((item, at) => isSame(item, b[at], inKeyOrder));
  if (!isRecord(a) || !isRecord(b)) return false;
  for (const key in a) if (!isSame(a[key], b[key], inKeyOrder)) return false;
  if (inKeyOrder) return isSame(Object.keys(a), Object.keys(b));
  for (const key in b) if (b[key] !== undefined && !Object.hasOwn(a, key)) return false;
  return true;
}
