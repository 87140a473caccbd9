import type { Span } from './spans.ts';

/** The hash shifts by four bits, so it depends on the last eight characters alone. */
export const MIN_INDEXED_LENGTH = 8;
const FILTER_BITS = 15;

const slotOf = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> (32 - FILTER_BITS);

/** Finds many strings in one pass over a text, by a rolling hash of how each of them ends. */
export class TextIndex<Entry> {
  readonly #entries = new Map<string, Entry>();
  /** By hash, how many of the strings have each length. */
  readonly #lengths = new Map<number, Map<number, number>>();
  /** Spares most places a look at the map. */
  #filter: Uint8Array | undefined;

  get(text: string): Entry | undefined {
    return this.#entries.get(text);
  }

  /** A string that is too short is left out. */
  set(text: string, entry: Entry): void {
    if (text.length < MIN_INDEXED_LENGTH) return;
    if (!this.#entries.has(text)) this.#count(text, 1);
    this.#entries.set(text, entry);
  }

  delete(text: string): void {
    if (this.#entries.delete(text)) this.#count(text, -1);
  }

  find(text: string): (Span & { entry: Entry })[] {
    const found: (Span & { entry: Entry })[] = [];
    const filter = this.#filter;
    if (!filter) return found;
    for (let end = 1, hash = 0; end <= text.length; end++) {
      hash = (hash << 4) ^ text.charCodeAt(end - 1);
      if (filter[slotOf(hash)] === 0) continue;
      for (const length of this.#lengths.get(hash)?.keys() ?? []) {
        const entry = length <= end ? this.#entries.get(text.slice(end - length, end)) : undefined;
        if (entry !== undefined) found.push({ start: end - length, end, entry });
      }
    }
    return found;
  }

  #count(text: string, change: number): void {
    let hash = 0;
    for (let at = text.length - MIN_INDEXED_LENGTH; at < text.length; at++) hash = (hash << 4) ^ text.charCodeAt(at);
    const lengths = this.#lengths.get(hash) ?? new Map<number, number>();
    const total = (lengths.get(text.length) ?? 0) + change;
    if (total > 0) lengths.set(text.length, total);
    else lengths.delete(text.length);
    if (lengths.size > 0) this.#lengths.set(hash, lengths);
    else this.#lengths.delete(hash);
    (this.#filter ??= new Uint8Array(2 ** FILTER_BITS))[slotOf(hash)] = 1;
  }
}
