/** A value that stands in a text. A plain word is less likely to matter than an id, an address or an amount. */
export interface Mention {
  value: string | number;
  isPlainWord: boolean;
}

/** Only the start of a long text is read. */
const MOST_CHARACTERS = 2000;
const MOST_PLAIN_WORDS = 20;

const WORD = /(?:[#/]|[.~]+\/)?[\p{L}\d][\p{L}\d@./:_+=?&%-]*(?<![.:?-])/gu;
const NUMBER = /(?<![\p{L}\d./:_-])\d+(?:,\d{3})*(?:\.\d+)?(?![\d/:_-])/gu;
const QUOTED = /(?<=^|[\s(])["'`“‘](.{1,80}?)["'`”’](?=$|[\s).,;:?!])/gu;
/** Capitalised words inside a sentence, such as a name. */
const NAME = /(?<=[\p{Ll}\d,:] )\p{Lu}[\p{L}\d]*(?: \p{Lu}[\p{L}\d]*)*/gu;

/** The ids, addresses, paths, amounts, names and quoted phrases in a text. */
export function mentionsIn(whole: string): Mention[] {
  const text = whole.slice(0, MOST_CHARACTERS);
  const words: string[] = text.match(WORD) ?? [];
  const isPlain = (word: string): boolean => words.length > 1 && /^\p{L}+$/u.test(word);
  const notable = [
    ...words.filter((word) => !isPlain(word)),
    ...(text.match(NUMBER) ?? []).map((digits) => Number(digits.replaceAll(',', ''))),
    ...Array.from(text.matchAll(QUOTED), (match) => match[1]!),
    ...(text.match(NAME) ?? []),
  ];
  const plain = words.filter((word) => isPlain(word) && word.length > 2).slice(0, MOST_PLAIN_WORDS);
  return [
    ...notable.map((value) => ({ value, isPlainWord: false })),
    ...plain.map((value) => ({ value, isPlainWord: true })),
  ];
}

/** A predicate such as `amount <= 500` is likeliest to be got wrong around its own constants. */
export function literalsIn(source: string): (string | number)[] {
  const quoted = Array.from(source.matchAll(/(['"])(.{1,80}?)\1/g), (match) => match[2]!);
  const sought = Array.from(source.matchAll(/\/((?:\\.|[^/\\\n])+)\/[a-z]*\.test\(/g), (match) => wordsIn(match[1]!));
  const limits = (source.match(/(?<![\w$.])\d[\d_]*(\.\d+)?(e\d+)?/g) ?? []).map((text) => +text.replaceAll('_', ''));
  return [...quoted, ...sought.flat(), ...limits];
}

/** The plain stretches of a regular expression: `drop table` and `truncate` in `\bdrop\s+table|truncate`. */
export function wordsIn(pattern: string): string[] {
  const plain = pattern
    .replace(/\\s[+*]?/g, ' ')
    .replace(/\\[a-z]|\[.*?\]|\{.*?\}/gi, '|')
    .replaceAll('\\', '');
  return (plain.match(/[\w ./@-]{2,}/g) ?? []).map((words) => words.trim()).filter(Boolean);
}
