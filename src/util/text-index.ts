import type { Span } from './spans.ts';

/** A hash is of this many characters. */
export const MIN_INDEXED_LENGTH = 8;
const MAX_STRIDE = 24;

function hashBefore(text: string, end: number): number {
  let hash = 0;
  for (let at = end - MIN_INDEXED_LENGTH; at < end; at++) hash = nextHash(hash, text.charCodeAt(at));
  return hash;
}

/** It shifts by four bits, so it depends on the last eight characters alone. */
const nextHash = (hash: number, code: number): number => (hash << 4) ^ code;

/** A Bloom filter of the last `stride` hashes of each string. A text need only be tested at every `stride`th place. */
class Filter {
  readonly stride: number;
  readonly #bits: Uint8Array;
  readonly #shift: number;
  /** How many more strings it takes before too many places pass it. */
  #room: number;

  constructor(texts: readonly string[]) {
    this.stride = texts.reduce((least, text) => Math.min(least, text.length - MIN_INDEXED_LENGTH + 1), MAX_STRIDE);
    this.#room = 2 * texts.length + 16;
    const power = Math.min(30, Math.ceil(Math.log2(this.#room * this.stride * 32)));
    this.#bits = new Uint8Array(2 ** (power - 3));
    this.#shift = 32 - power;
    for (const text of texts) this.add(text);
  }

  /** Gives false if the string needs a new filter. */
  add(text: string): boolean {
    if (this.#room-- <= 0 || text.length - MIN_INDEXED_LENGTH + 1 < this.stride) return false;
    for (let back = 0; back < this.stride; back++) {
      const slot = this.#slotOf(hashBefore(text, text.length - back));
      this.#bits[slot >> 3]! |= 1 << (slot & 7);
    }
    return true;
  }

  has(hash: number): boolean {
    const slot = this.#slotOf(hash);
    return (this.#bits[slot >> 3]! & (1 << (slot & 7))) !== 0;
  }

  #slotOf(hash: number): number {
    return Math.imul(hash, 0x9e3779b1) >>> this.#shift;
  }
}

/** Finds many strings in one pass over a text, by a hash of how each of them ends. */
export class TextIndex<Entry> {
  readonly #entries = new Map<string, Entry>();
  /** By hash, how many of the strings have each length. */
  readonly #lengths = new Map<number, Map<number, number>>();
  /** Spares most places a look at the map. It is made when a search needs it. */
  #filter: Filter | undefined;

  get size(): number {
    return this.#entries.size;
  }

  get(text: string): Entry | undefined {
    return this.#entries.get(text);
  }

  /** A string that is too short is left out. */
  set(text: string, entry: Entry): void {
    if (text.length < MIN_INDEXED_LENGTH) return;
    if (!this.#entries.has(text)) {
      this.#count(text, 1);
      if (!this.#filter?.add(text)) this.#filter = undefined;
    }
    this.#entries.set(text, entry);
  }

  delete(text: string): void {
    if (this.#entries.delete(text)) this.#count(text, -1);
  }

  /** In the order of their ends. */
  find(text: string): (Span & { entry: Entry })[] {
    const found: (Span & { entry: Entry })[] = [];
    if (this.size === 0) return found;
    const filter = (this.#filter ??= new Filter([...this.#entries.keys()]));
    const { stride } = filter;
    for (let place = MIN_INDEXED_LENGTH, read = 0, hash = 0; place <= text.length; place += stride) {
      for (read = Math.max(read, place - MIN_INDEXED_LENGTH); read < place; read++) {
        hash = nextHash(hash, text.charCodeAt(read));
      }
      if (!filter.has(hash)) continue;
      for (let end = place; end < place + stride && end <= text.length; end++) {
        for (const length of this.#lengths.get(hashBefore(text, end))?.keys() ?? []) {
          const entry = length <= end ? this.#entries.get(text.slice(end - length, end)) : undefined;
          if (entry !== undefined) found.push({ start: end - length, end, entry });
        }
      }
    }
    return found;
  }

  #count(text: string, change: number): void {
    const hash = hashBefore(text, text.length);
    const lengths = this.#lengths.get(hash) ?? new Map<number, number>();
    const total = (lengths.get(text.length) ?? 0) + change;
    if (total > 0) lengths.set(text.length, total);
    else lengths.delete(text.length);
    if (lengths.size > 0) this.#lengths.set(hash, lengths);
    else this.#lengths.delete(hash);
  }
}
