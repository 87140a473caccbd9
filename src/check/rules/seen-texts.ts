import { addTo } from '../../util/values.ts';

// Scripts that are written without spaces count letter by letter.
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
let wordShape: RegExp | undefined;

/** Case and punctuation are dropped, and 42.50 is 42.5. */
function wordsOf(text: string): string[] {
  wordShape ??= new RegExp(String.raw`[${UNSPACED}]|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+(?:(?<=\d)\.\d+)*`, 'gu');
  const words = text.toLowerCase().match(wordShape) ?? [];
  return words.map((word) => (/^\d+\.\d+$/.test(word) ? word.replace(/\.?0*$/, '') : word));
}

const GROUPED_DIGITS = /(?<![\d,])\d+(?:,\d{3})+(?!,?\d)/g;
const joined = (digits: string): string => digits.replaceAll(',', '');

/** "1,200" and "$100,200" are one number each, but "100,200" may be one or two. */
function readingsOf(text: string): Set<string> {
  const isOne = (digits: string, at: number): boolean => digits.indexOf(',') < 3 || /[$€£¥]/.test(text[at - 1] ?? '');
  return new Set([
    text.replace(GROUPED_DIGITS, (digits, at: number) => (isOne(digits, at) ? joined(digits) : digits)),
    text.replace(GROUPED_DIGITS, joined),
  ]);
}

/** The words of all texts in a row, earliest text first, with a gap between two texts. */
interface WordIndex {
  words: string[];
  ticks: number[];
  placesOf: Map<string, number[]>;
}

/** What an agent had been shown, and when. Add every text before asking. */
export class SeenTexts {
  private readonly firstTick = new Map<string, number>();
  private readonly phraseTick = new Map<string, number>();
  private index: WordIndex | undefined;

  add(text: string, tick: number): void {
    if (!(this.firstTick.get(text)! <= tick)) this.firstTick.set(text, tick);
  }

  /** Whether the text had appeared, whole or as whole words of another, before that tick. */
  hadAppeared(text: string, tick: number): boolean {
    if (text !== '' && this.firstTick.get(text)! < tick) return true;
    if (!this.phraseTick.has(text))
      this.phraseTick.set(text, this.firstTickOf(wordsOf(text.replace(GROUPED_DIGITS, joined))));
    return this.phraseTick.get(text)! < tick;
  }

  private firstTickOf(phrase: string[]): number {
    const { words, ticks, placesOf } = (this.index ??= indexWords(this.firstTick));
    const [rarest] = phrase
      .map((word, offset) => ({ offset, places: placesOf.get(word) ?? [] }))
      .sort((a, b) => a.places.length - b.places.length);
    const place = rarest?.places.find((at) => phrase.every((word, next) => words[at - rarest.offset + next] === word));
    return place === undefined ? Infinity : ticks[place]!;
  }
}

function indexWords(texts: ReadonlyMap<string, number>): WordIndex {
  const index: WordIndex = { words: [], ticks: [], placesOf: new Map() };
  for (const [text, tick] of [...texts].sort((a, b) => a[1] - b[1])) {
    for (const reading of readingsOf(text)) {
      for (const word of [...wordsOf(reading), '']) {
        const place = index.words.push(word) - 1;
        index.ticks.push(tick);
        addTo(index.placesOf, word, place);
      }
    }
  }
  return index;
}
