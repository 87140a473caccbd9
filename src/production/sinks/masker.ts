// Error messages quote data. They keep their plain words here, and lose whatever is or might be a value.
import { redactText } from '../../redact/redactor.ts';
import type { TraceError } from '../../trace/trace.ts';
import { clip } from '../../util/format.ts';
import { isRecord } from '../../util/values.ts';
import {
  argumentTexts,
  type Call,
  ContentIndex,
  pattern,
  PHRASE_WORDS,
  type RunContent,
  tokensIn,
  tokensOf,
  wordsOf,
} from './content-index.ts';

const MASK = '[masked]';
const WIDTH = 500;
const HARMLESS = `^(?:${[
  "[\\p{L}\\p{M}][\\p{Ll}\\p{Lo}\\p{M}]{0,23}(?:['’-]\\p{Ll}{1,12})?",
  '\\d{1,3}|\\d{1,6}m?s',
  'HTTPS?|JSON|API|URL|SQL|TLS|DNS|ID',
  'E(?:CONN[A-Z]{5,7}|TIMEDOUT|NOTFOUND|NOENT|ACCES|PERM|PIPE|EXIST|NOSPC|AI_AGAIN|(?:HOST|NET)UNREACH)',
  '(?:Type|Range|Syntax|Reference|Abort|Timeout)Error',
].join('|')})$`;

/** An error's name, unless it may be data: a result's `{ name, message }` can name a person, such as McDonald. */
export function errorType({ name }: TraceError, call?: Pick<Call, 'result'>): string {
  const shape = call?.result === undefined ? /^(\w*(Error|Exception)|([A-Z][a-z]+){2,})$/ : /^\w*(Error|Exception)$/;
  return name.length <= 64 && shape.test(name) ? name : 'Error';
}

/** Masks the error messages of one run. It reads the run's content once, and only if there is an error. */
export class Masker {
  private readonly run: RunContent;
  private index: ContentIndex | undefined;

  constructor(run: RunContent) {
    this.run = run;
  }

  /** Masks the call's own argument values, quotations of the run's content, and all that looks like an id. */
  text(message: string, call?: Call, isOurs = false): string {
    const index = (this.index ??= new ContentIndex(this.run)).update();
    const own = call ? argumentTexts(call) : [];
    const ownWords = new Set(own.flatMap(tellingWords));
    const names = call && isRecord(call.args) ? call.args : {};

    // The cut may fall inside a value, so the word that it splits goes too.
    const head = redactText(message.slice(0, 2 * WIDTH));
    const text = message.length > 2 * WIDTH ? `${head.slice(0, head.lastIndexOf(' ') + 1)}…` : head;
    const tokens = tokensIn(text);
    const hidden = new Uint8Array(text.length);
    const quoted = index.quotedIn(tokens.map(([token]) => token));
    tokens.forEach(({ 0: token, index: at }, place) => {
      if (text[at - 1] === '[' && token === 'masked') return;
      const isName = Object.hasOwn(names, token) || index.toolNames.has(token);
      const word = token.toLowerCase();
      const isShortened = /^(\.\.\.|…)/.test(text.slice(at + token.length));
      const isOwn = ownWords.has(word) || (isShortened && [...ownWords].some((whole) => whole.startsWith(word)));
      if (isOwn || quoted.has(place) || !(isOurs || isName || token.match(pattern(HARMLESS)))) {
        hidden.fill(1, at, at + token.length);
      }
    });
    for (const value of own) {
      // A short value inside a longer word is chance, except in scripts that put no space between words.
      if (value.length < 4 && Buffer.byteLength(value) === value.length) continue;
      for (let at = text.indexOf(value); at !== -1; at = text.indexOf(value, at + 1)) {
        hidden.fill(1, at, at + value.length);
      }
    }
    return clip(blankOut(text, hidden), WIDTH);
  }

  /** For tracespec's own sentences, which pass on another's error only after a colon or in brackets. */
  reason(reason: string): string {
    return this.text(reason, undefined, true).replace(/(?<=: )[^]+|(?<=\()[^()]+(?=\))/g, (part) => this.text(part));
  }
}

/** The words of an argument that give it away: all of a short one, and all but the smallest of a sentence. */
function tellingWords(value: string): string[] {
  const words = wordsOf(value.toLowerCase());
  const telling = words.length < PHRASE_WORDS ? words : words.filter((word) => word.length > 3 || /\d/.test(word));
  return [...telling, ...tokensOf(value.toLowerCase()).filter((token) => token.length > 3)];
}

function blankOut(text: string, hidden: Uint8Array): string {
  let shown = '';
  for (let at = 0; at < text.length; at++) shown += !hidden[at] ? text[at] : hidden[at - 1] ? '' : MASK;
  return shown.replace(/\[masked\](?: \[masked\])+/g, MASK);
}
