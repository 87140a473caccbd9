import { readJson, setOwn } from '../util/values.ts';

/** A shorter body is quicker to parse whole. */
const LONG_BODY = 16_000;
/** A part is forgotten once this many bodies have gone without it. Other conversations may come in between. */
const KEPT_FOR_BODIES = 16;
/** Or at once, where the parts are this much longer than the latest body: large uploads repeat nothing. */
const MAX_UNUSED_LENGTH = 8_000_000;

/** A field of a body, or an item of a field that is a list: a message, a tool, a prompt. */
interface Part {
  readonly text: string;
  readonly value: unknown;
  /** What came after it last time. */
  next: Part | undefined;
  /** The number of the latest body that had it. */
  seenIn: number;
}

/**
 * Parses the JSON bodies of a run's requests, each of which repeats most of the one before. A part whose text is exactly
 * that of an earlier one gives the same value again, so a history may be edited in any way. Nobody may change a value.
 */
export class BodyParser {
  private readonly parts = new Map<string, Part>();
  private keptLength = 0;
  private bodies = 0;
  private previous: Part | undefined;
  private text = '';
  private at = 0;

  /** Gives what `readJson` gives. */
  parse(text: string): unknown {
    if (text.length < LONG_BODY) return readJson(text);
    if (++this.bodies % KEPT_FOR_BODIES === 0) this.forgetUnusedFor(KEPT_FOR_BODIES);
    [this.text, this.at] = [text, 0];
    try {
      return this.body();
    } catch {
      // It is no object, or no JSON.
      return readJson(text);
    } finally {
      this.text = '';
      if (this.keptLength - text.length > MAX_UNUSED_LENGTH) this.forgetUnusedFor(1);
    }
  }

  private body(): object {
    const body = {};
    this.each('{', '}', () => {
      const key = this.part();
      if (typeof key !== 'string' || !this.take(':')) throw new SyntaxError('Expected a key');
      setOwn(body, key, this.peek() === '[' ? this.list() : this.part());
    });
    if (this.peek() !== undefined) throw new SyntaxError('Expected the end');
    return body;
  }

  private list(): unknown[] {
    const items: unknown[] = [];
    this.each('[', ']', () => items.push(this.part()));
    return items;
  }

  private each(open: string, close: string, read: () => void): void {
    if (!this.take(open)) throw new SyntaxError(`Expected ${open}`);
    if (this.take(close)) return;
    do read();
    while (this.take(','));
    if (!this.take(close)) throw new SyntaxError(`Expected ${close}`);
  }

  private part(): unknown {
    const first = this.peek();
    const { text, at, previous } = this;
    // One number can be the start of another, so only values with a closing character are remembered.
    if (first !== '{' && first !== '[' && first !== '"') {
      SCALAR.lastIndex = at;
      SCALAR.test(text);
      return JSON.parse(text.slice(at, (this.at = SCALAR.lastIndex)));
    }
    const guess = previous?.next;
    // This compares blocks of memory, whereas `startsWith` goes character by character.
    const isRepeat = guess !== undefined && guess.text === text.slice(at, at + guess.text.length);
    const part = isRepeat ? guess : this.partOf(text.slice(at, endOfValue(text, at)));
    if (previous) previous.next = part;
    part.seenIn = this.bodies;
    this.previous = part;
    this.at += part.text.length;
    return part.value;
  }

  private partOf(slice: string): Part {
    let part = this.parts.get(slice);
    if (part) return part;
    // A slice would keep its whole body in memory. Joining it to something makes a copy.
    const text = ` ${slice}`.slice(1);
    this.parts.set(text, (part = { text, value: JSON.parse(text), next: undefined, seenIn: this.bodies }));
    this.keptLength += text.length;
    return part;
  }

  private forgetUnusedFor(bodies: number): void {
    for (const part of this.parts.values()) {
      if (this.bodies - part.seenIn < bodies) continue;
      this.parts.delete(part.text);
      this.keptLength -= part.text.length;
      part.next = undefined;
    }
  }

  /** The next character that is not white space. */
  private peek(): string | undefined {
    let char = this.text[this.at];
    while (char === ' ' || char === '\n' || char === '\r' || char === '\t') char = this.text[++this.at];
    return char;
  }

  private take(char: string): boolean {
    if (this.peek() !== char) return false;
    this.at++;
    return true;
  }
}

const SCALAR = /[^,\]}]*/y;

/** Where the string, object or list that starts here ends, if it is valid. `JSON.parse` judges that. */
function endOfValue(text: string, start: number): number {
  let [at, depth] = [start, 0];
  do {
    const char = text[at];
    if (char === '"') at = closingQuote(text, at);
    else if (char === '{' || char === '[') depth++;
    else if (char === '}' || char === ']') depth--;
  } while (++at < text.length && depth > 0);
  return at;
}

function closingQuote(text: string, opening: number): number {
  for (let at = text.indexOf('"', opening + 1); at >= 0; at = text.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (text[at - 1 - backslashes] === '\\') backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return text.length;
}
