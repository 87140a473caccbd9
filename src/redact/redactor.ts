import type { ToolCall } from '../trace/trace.ts';
import { memoized } from '../util/memoized.ts';
import { shared } from '../util/shared.ts';
import { escapeRegExp, type Span, spansOf, toGlobal, withoutOverlaps } from '../util/spans.ts';
import { TextIndex } from '../util/text-index.ts';
import { ANY_SECRET, credentialByName, isSecretVariable, MIN_SECRET_LENGTH, REDACTED } from './credentials.ts';
import { EncodedValues, standsAlone } from './encodings.ts';
import type { Field } from './fields.ts';
import { type DataMapper, mapData } from './map-data.ts';
import { findKeys, findLabelled } from './shapes.ts';

type Source = 'user' | 'environment' | 'request' | 'data';
type Calls = readonly Pick<ToolCall, 'args' | 'result'>[];

/** Of one text, and of all together. */
const [MIN_REMEMBERED_LENGTH, MAX_REMEMBERED_LENGTH] = [1000, 16_000_000];

/** Removes credentials by name, by shape, and by the values that the environment holds or that it was told of. */
export class Redactor {
  /** Each source has room of its own, so that many short-lived tokens cannot push a lasting key out. */
  readonly #known: Record<Source, Set<string>> = {
    user: new Set(),
    environment: new Set(),
    request: new Set(),
    data: new Set(),
  };
  readonly #limit: number;
  readonly #index = new TextIndex<true>();
  readonly #encoded = new EncodedValues();
  /** What the user lists that the index cannot find. */
  readonly #patterns = new Map<string, RegExp>();
  /** Values that only look like credentials. */
  readonly #kept = new Set<string>();
  #isEnvironmentFresh = false;
  /** A trace holds a result several times. Long texts are remembered for one stretch of synchronous code. */
  #done = { texts: new Map<string, string>(), length: 0 };
  /** The keys of data repeat, in every call of every trace. */
  #redactKey: ((key: string) => string) | undefined;

  /** The first long texts stay, where this is set: the runs of a suite may share a document or an image. */
  remembersAcrossRuns = false;
  #lasting = { texts: new Map<string, string>(), length: 0 };

  /** `limit` is how many values it keeps from each source. The oldest is forgotten first. */
  constructor({ limit = Infinity } = {}) {
    this.#limit = limit;
  }

  /** Removes this value wherever it turns up from now on. */
  add(secret: string, source: Source): void {
    const secrets = this.#known[source];
    if (secret.length < MIN_SECRET_LENGTH || secret === REDACTED || secrets.has(secret)) return;
    this.#forgetAll();
    if (source !== 'data') this.#kept.delete(secret);
    if (secrets.size === this.#limit && source !== 'user') {
      const oldest = secrets.values().next().value!;
      secrets.delete(oldest);
      if (!Object.values(this.#known).some((others) => others.has(oldest))) {
        this.#index.delete(oldest);
        this.#encoded.delete(oldest);
      }
    }
    secrets.add(secret);
    this.#index.set(secret, true);
    this.#encoded.add(secret);
  }

  /** Adds a value or a RegExp that the user has listed. */
  addListed(secret: string | RegExp): void {
    const pattern = patternFor(secret);
    this.#forgetAll();
    if (pattern) this.#patterns.set(String(pattern), pattern);
    else this.add(secret as string, 'user');
  }

  /**
   * Shows from now on the values in this data and in the environment that `isKept` lists, or whose names it lists. It
   * keeps no name, since the same field may hold a credential in another run.
   */
  keepFrom(data: unknown, isKept: (text: string) => boolean): void {
    this.addFromEnvironment();
    this.#forgetAll();
    const { user, environment, request } = this.#known;
    const keep = (value: string, isNameKept: boolean): void => {
      const isCertain = (): boolean => environment.has(value) || request.has(value) || findKeys(value).length > 0;
      if (!user.has(value) && (isKept(value) || (isNameKept && !isCertain()))) this.#kept.add(value);
    };
    const others = credentialsInEnvironment(isKept);
    for (const value of credentialsInEnvironment()) {
      if ((isKept(value) || !others.includes(value)) && !user.has(value) && !request.has(value)) this.#kept.add(value);
    }
    const value = (given: string | number, { name }: Field): void => {
      const text = String(given);
      if (credentialByName(given, name) !== 'no') keep(text, isKept(name));
      const valuesAt = (spans: Span[]): string[] => spans.map(({ start, end }) => text.slice(start, end));
      const unkept = new Set(valuesAt([...findKeys(text), ...findLabelled(text, isKept)]));
      for (const found of [...unkept, ...valuesAt(findLabelled(text))]) keep(found, !unkept.has(found));
    };
    mapData(data, { value });
  }

  isKept(value: string | number): boolean {
    return this.#kept.size > 0 && this.#kept.has(String(value));
  }

  /** Adds what these calls took or gave as a credential. */
  addFromCalls(calls: Calls): this {
    for (const secret of credentialsInCalls(calls)) this.add(secret, 'data');
    return this;
  }

  /** Adds what the environment holds now. `text` does so by itself, once in each stretch of synchronous code. */
  addFromEnvironment(): this {
    for (const secret of credentialsInEnvironment()) this.add(secret, 'environment');
    if (this.#isEnvironmentFresh) return this;
    void Promise.resolve().then(() => {
      this.#isEnvironmentFresh = false;
      this.#forgetTexts();
    });
    this.#isEnvironmentFresh = true;
    return this;
  }

  text(text: string): string {
    if (text.length < MIN_REMEMBERED_LENGTH) return this.#redact(text);
    if (!this.#isEnvironmentFresh) this.addFromEnvironment();
    const remembered = this.#lasting.texts.get(text) ?? this.#done.texts.get(text);
    if (remembered !== undefined) return remembered;
    const redacted = this.#redact(text);
    if (this.#done.length > MAX_REMEMBERED_LENGTH) this.#forgetTexts();
    const done = this.remembersAcrossRuns && this.#lasting.length < MAX_REMEMBERED_LENGTH ? this.#lasting : this.#done;
    done.texts.set(text, redacted);
    done.length += text.length;
    return redacted;
  }

  #key(key: string): string {
    if (key.length >= MIN_REMEMBERED_LENGTH) return this.text(key);
    if (!this.#isEnvironmentFresh) this.addFromEnvironment();
    return (this.#redactKey ??= memoized((text) => this.#redact(text)))(key);
  }

  #forgetAll(): void {
    this.#redactKey = undefined;
    if (this.#lasting.length > 0) this.#lasting = { texts: new Map(), length: 0 };
    this.#forgetTexts();
  }

  #forgetTexts(): void {
    if (this.#done.length > 0) this.#done = { texts: new Map(), length: 0 };
  }

  #redact(text: string): string {
    const listed = [...this.#patterns.values()].flatMap((pattern) => spansOf(pattern, text));
    if (text.length < MIN_SECRET_LENGTH) return redactSpans(text, listed);
    if (!this.#isEnvironmentFresh) this.addFromEnvironment();
    const known = this.#index.find(text).filter((span) => standsAlone(text, span));
    const encoded = this.#encoded.find(text).filter(({ entry }) => !this.isKept(entry));
    const found = [...known, ...encoded, ...findKeys(text), ...findLabelled(text)];
    return redactSpans(text, listed.concat(found.filter(({ start, end }) => !this.isKept(text.slice(start, end)))));
  }

  /** The value of a named field. A program or a model may read it again, so a short one that is in doubt is kept. */
  field(value: string | number, name: string): string | number {
    const answer = this.isKept(value) ? 'no' : credentialByName(value, name);
    if (typeof value === 'number') return answer === 'yes' || this.#isListed(value) ? REDACTED : value;
    const isKept = answer === 'no' || (answer === 'doubt' && value.trimStart().length < MIN_SECRET_LENGTH);
    return isKept ? this.text(value) : REDACTED;
  }

  #isListed(number: number): boolean {
    const isAnyListed = this.#patterns.size + this.#known.user.size > 0;
    return isAnyListed && this.text(String(number)) === REDACTED;
  }

  /** A copy of JSON data without credentials. */
  data<Data>(data: Data): Data {
    return mapData(data, {
      value: (value, { name }) => this.field(value, name),
      label: (key) => this.#key(key),
      readsBytes: true,
    }) as Data;
  }
}

/** For an entry of `secrets` that an index of values cannot find: a RegExp, or a short value as a whole word. */
export function patternFor(secret: string | RegExp): RegExp | undefined {
  if (typeof secret !== 'string') return toGlobal(secret);
  const isShort = secret.length < MIN_SECRET_LENGTH;
  return isShort ? new RegExp(`(?<!(?<!\\\\)\\w)${escapeRegExp(secret)}(?!\\w)`, 'g') : undefined;
}

export function redactSpans(text: string, spans: readonly Span[]): string {
  let [result, at] = ['', 0];
  for (const { start, end, isCut } of withoutOverlaps(spans)) {
    if (!isCut) result += text.slice(at, start) + REDACTED;
    at = end;
  }
  return result + text.slice(at);
}

export function credentialsInEnvironment(isKept = (_name: string) => false): string[] {
  // The report's page has no `process`.
  const variables = (globalThis.process as NodeJS.Process | undefined)?.env ?? {};
  return Object.getOwnPropertyNames(variables).flatMap((name) =>
    isSecretVariable(name, ANY_SECRET) && isSecretVariable(name, variables[name] ?? '') && !isKept(name)
      ? variables[name]!
      : [],
  );
}

/** What calls took or gave as a credential. Without a digit, a value may be a word of ordinary text. */
export function credentialsInCalls(calls: Calls, isKept = (_name: string) => false): string[] {
  const found: string[] = [];
  const mapper: DataMapper = {
    value: (value, { name }) => {
      const isSecret = typeof value === 'string' && credentialByName(value, name) === 'yes' && /\d/.test(value);
      if (isSecret && !isKept(name)) found.push(value);
    },
  };
  for (const { args, result } of calls) mapData([args, result], mapper);
  return found;
}

let instance: Redactor | undefined;

/** For all that is shown or reported. It knows every credential that the process has met, so no recording uses it. */
export const displayRedactor = (): Redactor => (instance ??= shared('redactor', () => new Redactor({ limit: 1000 })));

/** The same, once it knows the credentials in these runs' calls, which their other content may repeat. */
export function redactorFor(...runs: { readonly toolCalls: Calls }[]): Redactor {
  for (const { toolCalls } of runs) displayRedactor().addFromCalls(toolCalls);
  return displayRedactor().addFromEnvironment();
}

export const redactText = (text: string): string => displayRedactor().text(text);

export const redactData = <Data>(data: Data): Data => displayRedactor().data(data);
