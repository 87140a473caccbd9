import type { ToolCall } from '../../trace/trace.ts';
import { memoized } from '../../util/memoized.ts';
import { isUnknown } from '../../util/values.ts';

/** Text that repeats this many words in a row of the run's content is quoting it. */
export const PHRASE_WORDS = 3;
/** A word this long is telling even alone. */
const LONG_WORD = 9;

const WORD = '[\\p{L}\\p{N}\\p{M}]+';
/** A word or number, or several joined as in an address, a path or an id. */
const TOKEN = `${WORD}(?:[_@'’./:%+=\\\\-]{1,3}${WORD})*`;

/** Made on first use, since Unicode classes are slow to compile. */
export const pattern = memoized((source) => new RegExp(source, 'gu'));

export const wordsOf = (text: string): string[] => text.match(pattern(WORD)) ?? [];
export const tokensOf = (text: string): string[] => text.match(pattern(TOKEN)) ?? [];
export const tokensIn = (text: string): RegExpExecArray[] => [...text.matchAll(pattern(TOKEN))];

/** Each string, number and boolean of a snapshot, as text. */
function textsOf(value: unknown): string[] {
  if (typeof value !== 'object') return value === undefined ? [] : [`${value as string}`];
  if (value === null || isUnknown(value) || ArrayBuffer.isView(value)) return [];
  return [...(Symbol.iterator in value ? (value as Iterable<unknown>) : Object.values(value))].flatMap(textsOf);
}

/** A failed result holds its own error message, which must not mask itself. */
const resultTexts = ({ result, error }: Call): string[] =>
  textsOf(result).filter((text) => !error?.message || (text !== error.name && !text.includes(error.message)));

export type Call = Pick<ToolCall, 'name' | 'args' | 'result' | 'error' | 'finishedTick' | 'requestedArgs' | 'rawArgs'>;

export const argumentTexts = (call: Call): string[] => textsOf([call.args, call.requestedArgs, call.rawArgs]);

/** What a run holds so far. The lists only grow. */
export interface RunContent {
  readonly input: unknown;
  readonly messages: readonly { text: string }[];
  readonly tools: { readonly entries: readonly Call[] };
}

/** The telling words and the phrases of a run's input, messages, arguments and results. */
export class ContentIndex {
  readonly toolNames = new Set<string>();
  private readonly phrases = new Set<string>();
  /** Capitalised words that begin a text. One that also begins the message is no sign of a name. */
  private readonly openers = new Set<string>();
  private readonly unfinished = new Set<Call>();
  private readonly run: RunContent;
  private messagesRead = 0;
  private callsRead = 0;

  constructor(run: RunContent) {
    this.run = run;
    this.addAll(textsOf(run.input));
  }

  update(): this {
    const { messages, tools } = this.run;
    for (; this.messagesRead < messages.length; this.messagesRead++) this.addAll([messages[this.messagesRead]!.text]);
    for (; this.callsRead < tools.entries.length; this.callsRead++) {
      const call = tools.entries[this.callsRead]!;
      this.toolNames.add(call.name);
      this.addAll(argumentTexts(call));
      this.unfinished.add(call);
    }
    for (const call of this.unfinished) {
      if (call.finishedTick !== null && this.unfinished.delete(call)) this.addAll(resultTexts(call));
    }
    return this;
  }

  /** The places of the tokens that repeat the run's content. */
  quotedIn(tokens: readonly string[]): Set<number> {
    const quoted = new Set<number>();
    tokens.forEach((token, start) => {
      if (start > 0 && this.openers.has(token)) quoted.add(start);
      for (let end = start + 1; end <= Math.min(start + PHRASE_WORDS, tokens.length); end++) {
        if (!this.phrases.has(tokens.slice(start, end).join(' '))) continue;
        for (let place = start; place < end; place++) quoted.add(place);
      }
    });
    return quoted;
  }

  private addAll(texts: readonly string[]): void {
    for (const text of texts) {
      const tokens = tokensOf(text);
      const size = Math.min(PHRASE_WORDS, tokens.length);
      tokens.forEach((token, place) => {
        if (place + size <= tokens.length) this.phrases.add(tokens.slice(place, place + size).join(' '));
        if (this.toolNames.has(token)) return;
        if (token.length >= LONG_WORD || /^\d/.test(token)) this.phrases.add(token);
        else if (token.length > 1 && token[0] !== token[0]!.toLowerCase())
          (place === 0 ? this.openers : this.phrases).add(token);
      });
    }
  }
}
