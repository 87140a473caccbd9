import { credentialByName, isOneWord, MIN_SECRET_LENGTH, REDACTED } from '../../../redact/credentials.ts';
import { EncodedValues, standsAlone } from '../../../redact/encodings.ts';
import { embeddedJson, mapData } from '../../../redact/map-data.ts';
import { patternFor, redactSpans } from '../../../redact/redactor.ts';
import { findKeys, findLabelled } from '../../../redact/shapes.ts';
import { escapeRegExp, isWholeWord, type Span, spansOf } from '../../../util/spans.ts';
import { TextIndex } from '../../../util/text-index.ts';
import type { RecordingSettings } from '../options.ts';
import { spellingsOf, unescapeJson } from './embedded-json.ts';

interface Credential {
  value: string;
  /** How many times it is escaped for JSON text. */
  depth: number;
  /** It is known by its value or its shape. Otherwise only a name calls it one, and the model may have made it up. */
  isCertain: boolean;
}

export type FoundCredential = Credential & Span;

/** A short value or a plain word would match ordinary text, so it is a credential only where it was found as one. */
const canFollow = (value: string): boolean => value.length >= MIN_SECRET_LENGTH && !isOneWord(value);

/** The credentials of one run or conversation. It knows no others, or what is saved would depend on earlier tests. */
export class Credentials {
  readonly #followed = new TextIndex<Credential>();
  readonly #encoded = new EncodedValues();
  /** Each text that has been learned from, with what is a credential in that text alone. */
  readonly #texts = new Map<string, readonly FoundCredential[]>();
  readonly #patterns: RegExp[] = [];
  readonly #keep: NonNullable<RecordingSettings['keep']>;
  #sinceMark = { texts: 0, values: new TextIndex<true>(), encoded: new EncodedValues(), hasValues: false };

  constructor({ secrets = [], keep = [] }: Pick<RecordingSettings, 'secrets' | 'keep'>) {
    this.#keep = keep;
    for (const secret of secrets) {
      const pattern = secret && patternFor(secret);
      if (pattern) this.#patterns.push(pattern);
      else if (secret) this.#follow(secret as string, true);
    }
  }

  /** Whether `keep` lists this value, or this name of a field. */
  readonly isKept = (text: string): boolean =>
    this.#keep.some((part) => (typeof part === 'string' ? part === text : text.search(part) >= 0));

  /** Adds a value that a header, the environment or a call holds. */
  add(value: string, isCertain: boolean): void {
    if (canFollow(value) && this.#counts(value)) this.#follow(value, isCertain);
  }

  /** For a run that goes live after a replay has given it a placeholder, which is then not the agent's own text. */
  addPlaceholder(): void {
    this.#follow(REDACTED, true);
  }

  /** Looks for credentials in a value of the field `name`. Each text goes through here before `find`. */
  learn(text: string, name: string): void {
    const named = this.#byName(text, name);
    if (named) this.add(named.value, false);
    if (text.length >= MIN_SECRET_LENGTH || this.#patterns.length > 0) this.#scan(text);
  }

  find(text: string, name: string): FoundCredential[] {
    const followed = this.#followed
      .find(text)
      .flatMap(({ entry, ...span }) => (standsAlone(text, span) ? { ...entry, ...span } : []));
    // An encoded value is a credential of its own, so that a replay gives it back as it was written.
    const encoded = this.#encoded.find(text).map(({ entry, start, end }) => {
      return { start, end, value: text.slice(start, end), depth: 0, isCertain: this.#followed.get(entry)!.isCertain };
    });
    return followed.concat(this.#texts.get(text) ?? [], this.#byName(text, name) ?? [], encoded);
  }

  isNamed(value: string | number, name: string): boolean {
    return credentialByName(value, name) === 'yes' && !this.isKept(name) && this.#counts(String(value));
  }

  /** A copy for a message or a title, with `[redacted]` for each credential. */
  redact<Data>(data: Data, name = ''): Data {
    const redactText = (text: string, field: string): string => {
      this.learn(text, field);
      return redactSpans(text, this.find(text, field));
    };
    const value = (given: string | number, field: { name: string }): unknown => {
      if (typeof given === 'string') return redactText(given, field.name);
      return this.isNamed(given, field.name) ? REDACTED : given;
    };
    return mapData(data, { value, label: (key) => redactText(key, ''), readsBytes: true }, { name }) as Data;
  }

  /** Whether a credential that was learned since `mark` is in a text from before it, which was then saved with it. */
  reachesBeforeMark(): boolean {
    const { texts, values, encoded, hasValues } = this.#sinceMark;
    return (
      hasValues &&
      [...this.#texts.keys()].slice(0, texts).some((text) => values.find(text).length + encoded.find(text).length > 0)
    );
  }

  mark(): void {
    this.#sinceMark = {
      texts: this.#texts.size,
      values: new TextIndex(),
      encoded: new EncodedValues(),
      hasValues: false,
    };
  }

  /** An application's own "[redacted]" is ordinary text. */
  #counts(value: string): boolean {
    return value !== REDACTED && !this.isKept(value);
  }

  #follow(value: string, isCertain: boolean): void {
    const known = this.#followed.get(value);
    if (known?.depth === 0 && (known.isCertain || !isCertain)) return;
    this.#sinceMark.hasValues = true;
    this.#encoded.add(value);
    this.#sinceMark.encoded.add(value);
    for (const [text, depth] of spellingsOf(value)) {
      this.#followed.set(text, { value, depth, isCertain });
      this.#sinceMark.values.set(text, true);
    }
  }

  #byName(text: string, name: string): FoundCredential | undefined {
    if (!this.isNamed(text, name)) return undefined;
    const start = /^(Bearer|Basic|Token) +(?=\S)/i.exec(text)?.[0].length ?? 0;
    return { start, end: text.length, value: text.slice(start), depth: 0, isCertain: false };
  }

  #scan(text: string): readonly FoundCredential[] {
    let local = this.#texts.get(text);
    if (local) return local;
    const at = (isCertain: boolean) => (span: Span) => ({ ...span, ...valueAt(text, span), isCertain });
    const given = this.#patterns.flatMap((pattern) => spansOf(pattern, text)).map(at(true));
    const data = embeddedJson(text);
    const labelled = (): Span[] => findLabelled(text, this.isKept);
    const found = data
      ? this.#scanJson(text, data, labelled)
      : [...findKeys(text).map(at(true)), ...labelled().map(at(false))].filter(({ value }) => this.#counts(value));
    for (const { value, isCertain } of [...given, ...found]) if (canFollow(value)) this.#follow(value, isCertain);
    // What is followed is listed here too, since it may stand inside a word.
    this.#texts.set(text, (local = [...given, ...found]));
    return local;
  }

  /** The parsed data says what is a credential, and the text says where it stands. */
  #scanJson(text: string, data: unknown, labelled: () => Span[]): FoundCredential[] {
    const values = new Map<string, boolean>();
    const note = (given: string | number, { name }: { name: string }): string => {
      if (this.isNamed(given, name)) values.set(this.#byName(String(given), name)?.value ?? String(given), false);
      const isLong = typeof given === 'string' && given.length >= MIN_SECRET_LENGTH;
      for (const { value, isCertain } of isLong ? this.#scan(given) : []) values.set(value, isCertain);
      return '';
    };
    mapData(data, { value: note, label: (key) => note(key, { name: '' }) || key });
    if (values.size === 0) return [];

    const found = labelled().flatMap((span) => {
      const written = text.slice(span.start, span.end);
      const depth = [1, 2, 3].find((level) => values.has(unescapeJson(written, level) ?? ''));
      if (depth === undefined) return [];
      const value = unescapeJson(written, depth)!;
      return { ...span, value, depth: value === written ? 0 : depth, isCertain: values.get(value)! };
    });
    const placed = new Set(found.map(({ value }) => value));
    for (const [value, isCertain] of values) {
      if (canFollow(value)) this.#follow(value, isCertain);
      else if (!placed.has(value)) found.push(...wholeWords(text, value).map((it) => ({ ...it, value, isCertain })));
    }
    return found.concat(inOddlyEscapedStrings(text, values));
  }
}

/** Other encoders than JavaScript's escape more characters. Where that hides a credential, its whole string is one. */
function inOddlyEscapedStrings(json: string, values: ReadonlyMap<string, boolean>): FoundCredential[] {
  const hidden = /\\[u/]/.test(json)
    ? [...values].filter(([value]) => !spellingsOf(value).some(([written]) => json.includes(written)))
    : [];
  if (hidden.length === 0) return [];
  return spansOf(/"[^"\\]*(?:\\.[^"\\]*)*"/g, json).flatMap(({ start, end }) => {
    const value = JSON.parse(json.slice(start, end)) as string;
    const held = hidden.find(([secret]) => value.includes(secret));
    return held ? { start: start + 1, end: end - 1, value, depth: 1, isCertain: held[1] } : [];
  });
}

/** In JSON that a text only quotes, a value stands between quotes, escaped. */
function valueAt(text: string, { start, end }: Span): Pick<Credential, 'value' | 'depth'> {
  const written = text.slice(start, end);
  const value = text[start - 1] === '"' && written.includes('\\') ? unescapeJson(written, 1) : undefined;
  return value !== undefined && spellingsOf(value)[1]?.[0] === written
    ? { value, depth: 1 }
    : { value: written, depth: 0 };
}

export function wholeWords(text: string, value: string): (Span & { depth: number })[] {
  return spellingsOf(value).flatMap(([written, depth]) => {
    const spans = text.includes(written) ? spansOf(new RegExp(escapeRegExp(written), 'g'), text) : [];
    return spans.flatMap((span) => (isWholeWord(text, span) ? { ...span, depth } : []));
  });
}
