// Finds a result's values again in a call's arguments. Only letters and digits are compared, without their case.
import { jsonIn, textsIn, SHORTEST_BLOB, keysAndValuesOf, withoutBlobs } from './texts.ts';
import { UNSPACED, withNumbersJoined } from './tokens.ts';

/** How many letters and digits make a number, an id or an address long enough to count. */
const SHORTEST_ID = 5;
/** The same for a whole field of several plain words, and for one of a single word. */
const SHORTEST_FIELD = 8;
const SHORTEST_WORD = 12;
/** This many words in a row count, whatever they are. */
const PHRASE_WORDS = 5;
/** A number of this many digits is the same however they are grouped, as a card's or a telephone's is. */
const SHORTEST_GROUPED = 9;
/** How many encodings, one inside another, are undone. */
const ENCODINGS = 3;

let wordShape: RegExp | undefined;

function wordsOf(text: string): string[] {
  wordShape ??= new RegExp(String.raw`${UNSPACED}|[[\p{L}\p{M}\p{N}]--${UNSPACED}]+`, 'gv');
  return text.toLowerCase().match(wordShape) ?? [];
}

const plainOf = (text: string): string => withNumbersJoined(withoutBlobs(text).normalize());
const withoutFinalZeros = (text: string): string => text.replace(/(?<![\w.])(\d+\.\d*[1-9])0+(?!\w|\.\d)/g, '$1');
const lengthOf = (words: readonly string[]): number => words.reduce((sum, word) => sum + word.length, 0);

/** Each long number that some groups of digits in a row make. */
function* groupedNumbersIn(words: readonly string[]): Generator<string> {
  for (let start = 0; start < words.length; start++) {
    let digits = '';
    for (let end = start; end < start + PHRASE_WORDS && /^\d+$/.test(words[end] ?? ''); end++) {
      digits += words[end];
      if (end > start && digits.length >= SHORTEST_GROUPED) yield digits;
    }
  }
}

/** The values in a text that are neither short nor common, each as its words and as it is shown. */
function* valuesOf(text: string): Generator<[words: string[], shown: string]> {
  const plain = plainOf(text);
  const words = wordsOf(plain);
  if (words.length < PHRASE_WORDS && lengthOf(words) >= (words.length > 1 ? SHORTEST_FIELD : SHORTEST_WORD)) {
    yield [words, text];
  }
  for (const [id] of plain.matchAll(/[\p{L}\p{M}\p{N}]+(?:[@._+-][\p{L}\p{M}\p{N}]+)*/gu)) {
    if (!/[\d@.]/.test(id)) continue;
    const parts = wordsOf(id);
    if (parts.length <= PHRASE_WORDS && lengthOf(parts) >= SHORTEST_ID) yield [parts, id];
    const short = withoutFinalZeros(id);
    if (short !== id && lengthOf(wordsOf(short)) >= SHORTEST_ID) yield [wordsOf(short), id];
    for (const part of parts) if (part.length >= SHORTEST_ID && /\d/.test(part)) yield [[part], part];
  }
  for (const digits of groupedNumbersIn(words)) yield [[digits], digits];
  for (let start = 0; start + PHRASE_WORDS <= words.length; start++) {
    const phrase = words.slice(start, start + PHRASE_WORDS);
    yield [phrase, phrase.join(' ')];
  }
}

/** A key that is not written like the name of a field, such as an address, is data. */
const isData = (key: string): boolean => !/^[a-z_$][\w$-]*$/i.test(key);

/** Of JSON text, only what it holds is taken, so that the names of its fields are no values. */
function fieldsIn(result: unknown): string[] {
  return textsIn(result, isData).flatMap((text) => {
    const parsed = jsonIn(text);
    return parsed === undefined ? [text] : fieldsIn(parsed);
  });
}

/** Decoded bytes are text up to a control character, or a byte that is not UTF-8. */
const READABLE = String.raw`[^\0-\x08\x0e-\x1f\x7f\uFFFD]`;
/** Written without `{n,}`, which overflows the stack on megabytes of text. */
const textOf = (shortest: number): RegExp => new RegExp(`${READABLE}{${shortest}}${READABLE}*`, 'g');
const SHORT_TEXT = textOf(SHORTEST_ID);
const LONG_TEXT = textOf(16);

/** A text, and what it says once URL encoding or base64 is undone. */
function* decodingsOf(text: string, depth = ENCODINGS): Generator<string, void> {
  yield text;
  if (depth === 0) return;
  const unescaped = text.replace(/(?:%[\da-f]{2})+/gi, (bytes: string) =>
    Buffer.from(bytes.replaceAll('%', ''), 'hex').toString(),
  );
  if (unescaped !== text) return yield* decodingsOf(unescaped, depth - 1);

  // Base64 may be wrapped into lines, follow other text with no break, or be one part of a path.
  const runs = new Set([text, text.replace(/\r?\n/g, '')].flatMap((one) => one.match(/[\w+/-]+/g) ?? []));
  const decoded = new Set<string>();
  for (const run of runs) {
    if (run.length <= SHORTEST_ID) continue;
    // A file is no part of a path, and the bytes of an image form short texts by chance.
    const isFile = run.length >= SHORTEST_BLOB;
    const parts = new Set([run, run.slice(1), run.slice(2), run.slice(3), ...(isFile ? [] : run.split(/[_+/-]/))]);
    for (const part of parts) {
      const pieces = Buffer.from(part, 'base64')
        .toString()
        .match(isFile ? LONG_TEXT : SHORT_TEXT);
      for (const piece of pieces ?? []) decoded.add(piece);
    }
  }
  for (const piece of decoded) yield* decodingsOf(piece, depth - 1);
}

/** Each run of words that may be a value, longest first. `begins` spares the work on most words. */
function* phrasesOf(text: string, begins?: ReadonlySet<string>): Generator<string> {
  const plain = plainOf(text);
  // A number may be run together with a word, as in `usd95000`.
  const apart = plain.replace(/(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})/gu, ' ');
  for (const reading of new Set([plain, apart, withoutFinalZeros(apart)])) {
    const words = wordsOf(reading);
    yield* groupedNumbersIn(words);
    for (const [start, word] of words.entries()) {
      if (begins?.has(word) === false) continue;
      const most = Math.min(words.length, start + PHRASE_WORDS);
      for (let end = most; end > start; end--) yield words.slice(start, end).join(' ');
    }
  }
}

/** The values of some results, less those that the user gave. */
export class CopiedValues<Source extends { tick: number }> {
  private readonly values = new Map<string, { value: string; source: Source }>();
  private readonly firstWords = new Set<string>();
  /** When the user first said each phrase. */
  private readonly said = new Map<string, number>();
  private firstTick = Infinity;

  hasAnyBefore(tick: number): boolean {
    return this.firstTick < tick;
  }

  addUserText(text: string, tick: number): void {
    for (const phrase of phrasesOf(text)) if (!this.said.has(phrase)) this.said.set(phrase, tick);
  }

  addResult(result: unknown, source: Source): void {
    for (const text of result === undefined ? [] : fieldsIn(result)) {
      for (const [words, value] of valuesOf(text)) {
        const phrase = words.join(' ');
        if (source.tick < (this.values.get(phrase)?.source.tick ?? Infinity))
          this.values.set(phrase, { value, source });
        this.firstWords.add(words[0]!);
        this.firstTick = Math.min(this.firstTick, source.tick);
      }
    }
  }

  /** A value in `args` that a result had shown before `tick`, and the user had not. */
  find(args: unknown, tick: number): { value: string; source: Source } | undefined {
    if (!this.hasAnyBefore(tick) || args === undefined) return undefined;
    for (const text of keysAndValuesOf(args)) {
      for (const decoded of decodingsOf(text)) {
        for (const phrase of phrasesOf(decoded, this.firstWords)) {
          const found = this.values.get(phrase);
          if (found && found.source.tick < tick && (this.said.get(phrase) ?? Infinity) >= tick) return found;
        }
      }
    }
    return undefined;
  }
}
