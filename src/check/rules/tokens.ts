// Cuts text into whole values. An address, a path, a URL, an id or a signed number is one token.
import { withoutBlobs } from './texts.ts';

// Scripts that are written without spaces count letter by letter, except in a path.
export const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
const WORD = String.raw`(?:[[\p{L}\p{M}\p{N}_]--${UNSPACED}]|(?<=[\/\\])${UNSPACED}+)`;
/** These begin a value, as in `-50`, `../tmp`, `~/.ssh` and `--force`. */
const LEAD = String.raw`[\-~.\/\\]`;
/** These are part of a value where they stand between letters or digits. */
const JOINER = String.raw`[\-~.\/\\@:+%?&=#*'’]`;
/** A path may end in `/..` or `/*`. Without that end it would be another path. */
const TAIL = String.raw`(?:[\/\\](?:\.\.|\*+))*[\/\\]?`;
/** The punctuation of prose, which no value depends on. Any other sign is a token of its own. */
const PROSE = /^[.,;:!?#'"`()[\]{}\p{Pi}\p{Pf}–—…。、，：；！？（）「」]$/u;

let tokenShape: RegExp | undefined;

/** The tokens of a text. Case is dropped, except in paths and URLs, and 42.50 is 42.5. */
export function tokensOf(text: string): string[] {
  const tokens: string[] = [];
  for (const piece of withoutBlobs(text).split(/\s+/)) {
    const word = PLAIN_WORD.exec(piece)?.[1];
    if (word) tokens.push(word.toLowerCase());
    else if (piece !== '') addTokens(piece, tokens);
  }
  return tokens;
}

/** Most of a text is words and ids like these, for which the full shape is needlessly slow. */
const PLAIN_WORD = /^(\d+|[a-z_]\w*(?:[-@.]\w+){0,8})[.,;:!?]?$/i;

function addTokens(text: string, tokens: string[]): void {
  tokenShape ??= new RegExp(String.raw`${LEAD}*${WORD}+(?:${JOINER}+${WORD}+)*${TAIL}|${LEAD}+|\S`, 'gv');
  const plain = text
    .replaceAll('−', '-')
    .replace(/(?<=-)\p{Sc}(?=\d)/gu, '')
    // A currency, an ellipsis and Markdown's bold stand beside a value.
    .replace(/\p{Sc}(?=-?\.?\d)|\.{3,}|(?<!\/)\*\*(?!\/)/gu, ' ');
  for (const found of plain.match(tokenShape) ?? []) {
    if (!PROSE.test(found)) for (const token of withoutLabels(found)) tokens.push(normalized(token));
  }
}

/** A name before a value, as in `id:7` and `path=/srv`. A scheme and a drive letter are none. */
const LABEL = /^([\p{L}_][\p{L}_-]*=|[\p{L}_][\p{L}_-]+:(?!\/\/)(?=[^:]*$))/u;

function withoutLabels(token: string): string[] {
  const parts = token.includes('/') || !token.includes('=') ? [token] : token.split('&');
  return parts.flatMap((part) => {
    const label = LABEL.exec(part)?.[0];
    return label ? [label.slice(0, -1), part.slice(label.length)] : [part];
  });
}

function normalized(token: string): string {
  if (/^-?\d*\.\d+$/.test(token)) return token.replace(/^-?(?=\.)/, '$&0').replace(/\.?(?<!0)0*$/, '');
  const bare = token.replace(/['’]s$/, '');
  return bare.includes('/') ? bare.replace(/(?<=.)\/$/, '') : bare.toLowerCase();
}

const GROUPED_DIGITS = /(?<![\d,])\d+(?:,\d{3})+(?!,?\d)/g;
const joined = (digits: string): string => digits.replaceAll(',', '');

export const withNumbersJoined = (text: string): string => text.replace(GROUPED_DIGITS, joined);

/** "1,200" and "$100,200" are one number each, but "100,200" may be one or two. */
export function readingsOf(text: string): Iterable<string> {
  if (!text.includes(',')) return [text];
  const isOne = (digits: string, at: number): boolean => digits.indexOf(',') < 3 || /[$€£¥]/.test(text[at - 1] ?? '');
  return new Set([
    text.replace(GROUPED_DIGITS, (digits, at: number) => (isOne(digits, at) ? joined(digits) : digits)),
    withNumbersJoined(text),
  ]);
}
