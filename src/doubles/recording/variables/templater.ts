import { embeddedJson } from '../../../redact/map-data.ts';
import { type Span, spansOf, toGlobal, withoutOverlaps } from '../../../util/spans.ts';
import { TextIndex } from '../../../util/text-index.ts';
import { isList } from '../../../util/values.ts';
import type { Mask } from '../options.ts';
import type { Parts } from '../../../util/parts.ts';
import type { Recorded } from '../recording.ts';
import { type Credentials, wholeWords } from './credentials.ts';
import { spellingsOf } from './embedded-json.ts';
import { replaceAcross } from './fragments.ts';
import { escapeText, isCredential, type Kind, readWholeValue } from './template.ts';
import { variablesIn, writeVariable, writeWholeValue } from './template.ts';
import { type Author, type Place, visit, type Visitor, visitResponse } from './visit.ts';
import { findVolatile, isCallIdField, isCurrent, isEpoch, isIdField, type Volatile } from './volatile.ts';

/** What varies in a run, besides the common shapes. */
export interface Variation {
  mask: Mask;
  /** The values that the run has declared, by name. */
  declared: ReadonlyMap<string, string>;
  /** When it began, by the clock that the agent sees. */
  since: number;
}

export interface TemplaterOptions {
  variation: () => Variation;
  credentials: Credentials;
  parts: Pick<Parts, 'has' | 'shareField'>;
  /** Takes every date and time for a variable, and not only those of the run's own day. */
  isTimeless?: boolean;
  /** The data is a recording already, to which only the masks are applied. */
  isRecording?: boolean;
}

type Found = Span & Volatile & { depth: number; name?: string; isCertain?: boolean };

const AGENT: Place = { name: '', author: 'agent' };

/** The numbers of a recording's own variables stay below this. */
const FIRST_ADDED = 1_000_000;

/**
 * Turns a run's exchanges into templates. A value becomes a variable where the agent sends it, and is then replaced in
 * the replies that repeat it. All the exchanges go through `learn` first, since a later one may show what a value is.
 */
export class Templater {
  /** The recorded value of each variable, but for credentials and masked values. */
  readonly recorded: Record<string, string> = {};
  /** The keys of the fields where a replay has no value for a credential. */
  readonly placeholders = new Set<string>();

  readonly #options: TemplaterOptions;
  readonly #volatile = new TextIndex<Volatile & { depth: number }>();
  readonly #callIds = new Set<string>();
  /** Ids that the input or a reply gave first. A replay has them again. */
  readonly #fixed = new Set<string>();
  readonly #names = new Map<string, string>();
  readonly #counts = new Map<Kind, number>();
  /** The variables that a request has held, and the credentials, if only inside another variable. */
  readonly #sent = new Set<string>();
  readonly #sentCredentials = new Set<string>();
  readonly #learned = new Set<unknown>();
  readonly #templates = new Map<unknown, unknown>();
  #variation!: Variation;
  #patterns: RegExp[] = [];

  constructor(options: TemplaterOptions) {
    this.#options = options;
    this.refresh();
  }

  /** A later turn may have declared other values. */
  refresh(): void {
    this.#variation = this.#options.variation();
    this.#patterns = this.#variation.mask.filter((part) => typeof part !== 'string').map(toGlobal);
  }

  /** The test chose its input, so an id there is fixed, unless the agent has sent it in an earlier turn. */
  learnInput(input: unknown): void {
    const fix = (texts: readonly string[], { key }: Place): readonly string[] => {
      for (const { kind, value } of findVolatile(texts.join(''), key)) {
        if (kind === 'uuid' || kind === 'id') this.#fixed.add(value);
      }
      return texts;
    };
    visit(input, { text: fix, number: (value) => value }, AGENT);
  }

  learn(sent: unknown, response?: Recorded['response'], author: Author = 'model'): void {
    visit(sent, this.#learner, AGENT);
    if (response) visitResponse(response, this.#learner, author);
  }

  request<Data>(sent: Data): Data {
    return visit(sent, this.#writer, AGENT) as Data;
  }

  response(response: Recorded['response'], author: Author): Recorded['response'] {
    return visitResponse(response, this.#writer, author);
  }

  readonly #learner: Visitor = {
    text: (texts, place) => {
      const text = texts.join('');
      this.#options.credentials.learn(text, place.name);
      for (const found of findVolatile(text, place.key)) this.#note(found, place);
      if (place.author !== 'agent' && isIdField(place.key)) {
        for (const id of texts) if (!this.#volatile.get(id)) this.#fixed.add(id);
      } else if (isCallIdField(place.key) && text && !this.#fixed.has(text)) {
        this.#callIds.add(text);
      }
      return texts;
    },
    number: (value, place) => {
      if (value > 1e9) for (const found of findVolatile(String(value), undefined)) this.#note(found, place);
      return value;
    },
    whole: (data) => {
      if (this.#learned.has(data)) return null;
      if (this.#options.parts.has(data)) this.#learned.add(data);
      return undefined;
    },
  };

  #note(found: Volatile, { author }: Place): void {
    const { kind, value } = found;
    const { credentials, isTimeless } = this.#options;
    if (this.#volatile.get(value) || this.#fixed.has(value)) return;
    // A bare number is a time only by being the present one.
    const isAnyDay = isTimeless && !isEpoch(value);
    if (author !== 'agent') {
      if (kind !== 'date' && kind !== 'time') this.#fixed.add(value);
    } else if ((isAnyDay || isCurrent(found, this.#variation.since)) && !credentials.isKept(value)) {
      this.#follow(found);
    }
  }

  #follow(found: Volatile): void {
    for (const [text, depth] of spellingsOf(found.value)) this.#volatile.set(text, { ...found, depth });
  }

  readonly #writer: Visitor = {
    text: (texts, place) => this.#text(texts, place),
    number: (value, place) => {
      const text = String(value);
      const isSecret = !this.#options.isRecording && this.#options.credentials.isNamed(value, place.name);
      const kind = isSecret ? 'secret' : value > 1e9 && this.#volatile.get(text)?.kind;
      const found = kind && { kind, value: text, start: 0, end: 0, depth: 0 };
      return found && this.#applies(found, place) ? writeWholeValue(this.#nameOf(found, place)) : value;
    },
    whole: (data, place) => {
      if (this.#options.isRecording && typeof data === 'string' && readWholeValue(data)) return data;
      if (place.author !== 'agent') return place.key === 'tools' && isList(data) ? this.#sentTools(data) : undefined;
      if (data !== undefined && this.#variation.mask.includes(place.key ?? '')) {
        const value = typeof data === 'string' ? data : JSON.stringify(data);
        return writeWholeValue(this.#nameOf({ kind: 'masked', value }, place));
      }
      if (!this.#options.parts.has(data)) return undefined;
      if (!this.#templates.has(data)) {
        // The entry makes this hook stand aside for the part itself.
        this.#templates.set(data, undefined).set(data, visit(data, this.#writer, place));
      }
      return this.#templates.get(data);
    },
  };

  /** The Responses API sends the request's tools back, several times in a stream. */
  #sentTools(tools: readonly unknown[]): unknown {
    const templates = (this.#options.parts.shareField(tools, 'tools') as unknown[]).map((it) =>
      this.#templates.get(it),
    );
    return templates.includes(undefined) ? undefined : templates;
  }

  #text(texts: readonly string[], place: Place): readonly string[] {
    const text = texts.join('');
    const data = place.author === 'agent' && this.#mayHaveMaskedField(text) && embeddedJson(text);
    const masked = data ? JSON.stringify(this.request(data)) : '';
    if (masked.includes('"{{=masked:')) return [masked];

    const found = this.#find(text, place).filter((span) => this.#applies(span, place));
    const spans = withoutOverlaps(found).map((span) => {
      const name = span.isCut ? `${span.kind === 'masked' ? 'masked' : 'phrase'}:0` : this.#nameOf(span, place);
      return { ...span, replacement: writeVariable(name, span.depth) };
    });
    if (spans.length === 0 && !text.includes('{{')) return texts;
    return replaceAcross(texts, spans, this.#options.isRecording ? String : escapeText);
  }

  #mayHaveMaskedField(text: string): boolean {
    return this.#variation.mask.some((part) => typeof part === 'string' && text.includes(`"${part}`));
  }

  /** Of two at the same place, the first counts. */
  #find(text: string, { name, key }: Place): Found[] {
    const { credentials, isRecording } = this.#options;
    const followed = this.#volatile.find(text).map(({ entry, ...span }) => ({ ...span, ...entry }));
    const masked = this.#patterns
      .flatMap((pattern) => spansOf(pattern, text))
      .map((span): Found => ({ ...span, kind: 'masked', value: text.slice(span.start, span.end), depth: 0 }));
    if (isRecording) return [...variablesIn(text).map((it) => ({ ...it, value: it.name })), ...masked, ...followed];

    const secrets = credentials
      .find(text, name)
      .map((it): Found => ({ ...it, kind: /[\s"&]/.test(it.value) ? 'phrase' : 'secret' }));
    const declared = [...this.#variation.declared].flatMap(([label, value]) =>
      wholeWords(text, value).map((span): Found => ({ ...span, kind: 'run', value, name: `run:${label}` })),
    );
    const isCallId = isIdField(key) && this.#callIds.has(text);
    const call: Found[] = isCallId ? [{ start: 0, end: text.length, kind: 'call', value: text, depth: 0 }] : [];
    return [...secrets, ...declared, ...masked, ...call, ...followed];
  }

  /** In a reply, what the agent has not sent is the model's own text, unless it is surely a credential. */
  #applies({ kind, value, name, isCertain }: Found, { author }: Place): boolean {
    if (author === 'agent' && isCredential(kind)) this.#sentCredentials.add(value);
    if (author === 'agent' || name !== undefined) return true;
    if (isCredential(kind)) return isCertain === true || author === 'tool' || this.#sentCredentials.has(value);
    return this.#sent.has(this.#names.get(value) ?? '');
  }

  #nameOf({ kind, value, name: given }: Volatile & { name?: string }, { author, key }: Place): string {
    const { credentials, isRecording } = this.#options;
    // A value has one name, by whichever rule it is found, but a credential never takes one whose value is saved.
    const id = isCredential(kind) ? `credential ${value}` : value;
    let name = given ?? this.#names.get(id);
    if (name === undefined) {
      const number = (this.#counts.get(kind) ?? (isRecording ? FIRST_ADDED : 0)) + 1;
      this.#counts.set(kind, number);
      this.#names.set(id, (name = `${kind}:${number}`));
      if (kind === 'masked') this.#follow({ kind, value });
    }
    if (isRecording && given) return given;
    const isSaved = !isCredential(kind) && !name.startsWith('masked:');
    if (isSaved && !(name in this.recorded) && credentials.find(value, '').length === 0) this.recorded[name] = value;
    if (author === 'agent') this.#sent.add(name);
    else if (isCredential(kind) && !this.#sent.has(name)) this.placeholders.add(key ?? '');
    return name;
  }
}
