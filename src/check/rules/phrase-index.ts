import { addTo } from '../../util/values.ts';
import { countBelow } from '../binary-search.ts';
import { Cursor } from './history.ts';
import { readingsOf, tokensOf, withNumbersJoined } from './tokens.ts';

/** A value is looked up by its rarest run of this many tokens, since each of its tokens alone may be common. */
const LONGEST_RUN = 3;

export const phraseOf = (value: string): string[] => tokensOf(withNumbersJoined(value));

/** Finds which sources hold a value. Texts may be added at any time, and are cut into tokens only when needed. */
export class PhraseIndex<Source> {
  private readonly texts: [text: string, source: Source][] = [];
  private readonly uncut = new Cursor(this.texts);
  private readonly firstSources = new Map<string, Source>();
  /** The tokens of all texts in a row, with an empty one between two texts. */
  private readonly tokens: string[] = [];
  private readonly sources: Source[] = [];
  /** By length, where each run of tokens begins. */
  private readonly runs: { indexed: number; placesOf: Map<string, number[]> }[] = [];

  add(text: string, source: Source): void {
    if (text === '') return;
    this.texts.push([text, source]);
    if (!this.firstSources.has(text)) this.firstSources.set(text, source);
  }

  /** The source that was added first with this very text. It takes no index to find. */
  firstWith(text: string): Source | undefined {
    return this.firstSources.get(text);
  }

  /**
   * Shows `isEnough` each source that has the tokens of `phrase` in a row, in the order added, until it returns true.
   * Gives the place from which a later search may go on.
   */
  search(phrase: readonly string[], from: number, isEnough: (source: Source) => boolean): number {
    if (phrase.length === 0) return from;
    const length = Math.min(phrase.length, LONGEST_RUN);
    const placesOf = this.placesOfRuns(length);
    let rarest: { offset: number; places: readonly number[] } | undefined;
    for (let offset = 0; offset + length <= phrase.length; offset++) {
      const places = placesOf.get(runAt(phrase, offset, length)) ?? [];
      if (!rarest || places.length < rarest.places.length) rarest = { offset, places };
    }
    const { offset, places } = rarest!;
    for (let next = countBelow(places.length, (at) => places[at]! < from); next < places.length; next++) {
      const start = places[next]! - offset;
      if (phrase.every((token, at) => this.tokens[start + at] === token) && isEnough(this.sources[start]!)) break;
    }
    return this.tokens.length;
  }

  private placesOfRuns(length: number): Map<string, number[]> {
    const { tokens, sources } = this;
    this.uncut.read(([text, source]) => {
      for (const reading of readingsOf(text)) {
        for (const token of tokensOf(reading)) tokens.push(token);
        tokens.push('');
      }
      while (sources.length < tokens.length) sources.push(source);
    });
    const runs = (this.runs[length] ??= { indexed: 0, placesOf: new Map() });
    for (; runs.indexed + length <= tokens.length; runs.indexed++) {
      if (tokens[runs.indexed] !== '') addTo(runs.placesOf, runAt(tokens, runs.indexed, length), runs.indexed);
    }
    return runs.placesOf;
  }
}

function runAt(tokens: readonly string[], start: number, length: number): string {
  return length === 1 ? tokens[start]! : tokens.slice(start, start + length).join(' ');
}
