import { addTo } from '../../util/values.ts';
import { readingsOf, tokensOf, withNumbersJoined } from './tokens.ts';

/** The tokens of all texts in a row, with a gap between two texts. */
interface TokenRow {
  tokens: string[];
  /** The text that each token is from. */
  texts: string[];
  placesOf: Map<string, number[]>;
}

/** Finds which sources hold a value. Add every text before asking. */
export class TextIndex<Source> {
  private readonly sourcesOf = new Map<string, Source[]>();
  private row: TokenRow | undefined;

  add(text: string, source: Source): void {
    if (text !== '' && this.sourcesOf.get(text)?.at(-1) !== source) addTo(this.sourcesOf, text, source);
  }

  /** The source that was added first with this very text. It takes no index to find. */
  firstWith(text: string): Source | undefined {
    return this.sourcesOf.get(text)?.[0];
  }

  /** The sources with a text that is the value, or that has its tokens in a row. */
  holding(value: string): Set<Source> {
    const { tokens, texts, placesOf } = (this.row ??= rowOf(this.sourcesOf.keys()));
    const phrase = tokensOf(withNumbersJoined(value));
    const [rarest] = phrase
      .map((token, offset) => ({ offset, places: placesOf.get(token) ?? [] }))
      .sort((a, b) => a.places.length - b.places.length);
    const found = new Set([value]);
    for (const place of rarest?.places ?? []) {
      if (found.has(texts[place]!)) continue;
      if (phrase.every((token, next) => tokens[place - rarest!.offset + next] === token)) found.add(texts[place]!);
    }
    return new Set([...found].flatMap((text) => this.sourcesOf.get(text) ?? []));
  }
}

function rowOf(texts: Iterable<string>): TokenRow {
  const row: TokenRow = { tokens: [], texts: [], placesOf: new Map() };
  for (const text of texts) {
    for (const reading of readingsOf(text)) {
      for (const token of [...tokensOf(reading), '']) {
        addTo(row.placesOf, token, row.tokens.length);
        row.tokens.push(token);
        row.texts.push(text);
      }
    }
  }
  return row;
}
