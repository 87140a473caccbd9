// Credentials in text that is escaped or in base64. docs/credentials.md lists the encodings.
import { isWholeWord, type Span } from '../util/spans.ts';
import { TextIndex } from '../util/text-index.ts';

/** Percent-encoding, HTML's references, and a terminal's colour codes. */
const ESCAPE =
  // oxlint-disable-next-line no-control-regex
  /%(?:[0-7][\da-f]|[c-f][\da-f](?:%[89ab][\da-f]){1,3})|&(?:quot|apos|amp|lt|gt|#\d{1,4}|#x[\da-f]{1,4});|\x1b\[[\d;]{0,30}m/gi;
const ENTITIES: Record<string, string> = { quot: '"', apos: "'", amp: '&', lt: '<', gt: '>' };
const utf8 = new TextDecoder();

function readEscape(escape: string): string {
  if (escape.startsWith('%')) {
    if (escape.length === 3) return String.fromCharCode(parseInt(escape.slice(1), 16));
    return utf8.decode(Uint8Array.from(escape.slice(1).split('%'), (byte) => parseInt(byte, 16)));
  }
  if (!escape.startsWith('&')) return '';
  return ENTITIES[escape.slice(1, -1).toLowerCase()] ?? String.fromCharCode(Number(`0${escape.slice(2, -1)}`));
}

/** Searches a text with its escapes read, and gives the places in the text as it is written. Without escapes, none. */
export function findUnescaped<Found extends Span>(
  text: string,
  find: (plain: string) => Found[],
  pattern = ESCAPE,
  read = readEscape,
): Found[] {
  if (text.search(pattern) < 0) return [];
  // Where each escape ends in the plain text, and how far the written text is ahead from there on.
  const [ends, shifts] = [[0], [0]];
  const plain = text.replace(pattern, (escape, at: number) => {
    const character = read(escape);
    const shift = shifts.at(-1)! + escape.length - character.length;
    ends.push(at + escape.length - shift);
    shifts.push(shift);
    return character;
  });

  const lastUpTo = (at: number): number => {
    let [low, high] = [0, ends.length - 1];
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (ends[middle]! <= at) low = middle;
      else high = middle - 1;
    }
    return low;
  };
  return find(plain).map((span) => {
    // A colour code that follows a value is no part of it.
    const inside = lastUpTo(span.end - 1);
    const isEscaped = ends[inside + 1] === span.end && text[span.end + shifts[inside]!] !== '\x1b';
    const end = span.end + shifts[isEscaped ? inside + 1 : inside]!;
    return { ...span, start: span.start + shifts[lastUpTo(span.start)]!, end };
  });
}

/** A known value without a digit may be a part of an ordinary word, as `postgres` is of `query_postgres`. */
export const standsAlone = (text: string, span: Span): boolean =>
  /\d/.test(text.slice(span.start, span.end)) || span.end - span.start >= 20 || isWholeWord(text, span);

/** The characters of base64 that depend on the value alone, for each of the three places where it can begin. */
function inBase64(value: string): string[] {
  const bytes = Array.from(new TextEncoder().encode(value), (byte) => String.fromCharCode(byte)).join('');
  const forms = [0, 1, 2].map((lead) =>
    btoa(' '.repeat(lead) + bytes).slice(Math.ceil((lead * 4) / 3), Math.floor(((lead + bytes.length) * 4) / 3)),
  );
  return [...new Set([...forms, ...forms.map((form) => form.replaceAll('+', '-').replaceAll('/', '_'))])];
}

/** Whether all of a long text is base64, bare or as a data URL. */
export function isLongBase64(text: string): boolean {
  const start = /^(data:[a-z]+\/[a-z\d]+;base64,)?[A-Za-z\d+/]{1000}/.exec(text);
  if (!start) return false;
  const data = text.slice(start[1]?.length);
  try {
    // Several times as quick as a pattern. Decoding passes over white space, which the length then shows.
    const padding = data.endsWith('==') ? 2 : Number(data.endsWith('='));
    return data.length % 4 === 0 && atob(data).length === (data.length * 3) / 4 - padding;
  } catch {
    return false;
  }
}

const BASE64_CHARACTER = /[\w+/-]/;
const BASE64_REST = /[\w+/-]*={0,2}/y;

/** Finds known values where they are encoded. */
export class EncodedValues {
  readonly #base64 = new TextIndex<string>();
  readonly #plain = new TextIndex<string>();
  /** A form writes a space as `+`. */
  readonly #inForms = new TextIndex<string>();

  add(value: string): void {
    this.#plain.set(value, value);
    if (value.includes(' ')) this.#inForms.set(value.replaceAll(' ', '+'), value);
    for (const form of inBase64(value)) this.#base64.set(form, value);
  }

  delete(value: string): void {
    this.#plain.delete(value);
    this.#inForms.delete(value.replaceAll(' ', '+'));
    for (const form of inBase64(value)) this.#base64.delete(form);
  }

  /** The `entry` of each place is the value that is encoded there. */
  find(text: string): (Span & { entry: string })[] {
    if (this.#plain.size === 0) return [];
    const unescaped = findUnescaped(text, (plain) => [
      ...this.#plain.find(plain).filter((span) => standsAlone(plain, span)),
      ...this.#findWritten(plain),
    ]);
    return [...unescaped, ...this.#findWritten(text)];
  }

  /** All of the base64 goes, since the characters beside the value hold bits of it and change with it. */
  #findWritten(text: string): (Span & { entry: string })[] {
    let [start, end] = [0, 0];
    const runs = this.#base64.find(text).map((found) => {
      if (found.end > end) {
        start = found.start;
        while (BASE64_CHARACTER.test(text[start - 1] ?? '') && text[start - 2] !== '\\') start--;
        BASE64_REST.lastIndex = found.end;
        end = found.end + BASE64_REST.exec(text)![0].length;
      }
      return { start, end, entry: found.entry };
    });
    return [...runs, ...this.#inForms.find(text)];
  }
}
