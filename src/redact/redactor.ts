import type { ToolCall } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { credentialByName, isSecretVariable, MIN_SECRET_LENGTH, REDACTED, redactShapes } from './credentials.ts';
import { type DataMapper, mapData } from './map-data.ts';

type Source = 'environment' | 'request' | 'data';
type Calls = readonly Pick<ToolCall, 'args' | 'result'>[];

/** Removes credentials by name, by shape, and by the values that the environment holds or that it was told of. */
export class Redactor {
  /** Each source has room of its own, so that many short-lived tokens cannot push a lasting key out. */
  readonly #known: Record<Source, Set<string>> = { environment: new Set(), request: new Set(), data: new Set() };
  readonly #limit: number;
  #longestFirst: string[] | undefined;
  #isEnvironmentFresh = false;

  /** `limit` is how many values it keeps from each source. The oldest is forgotten first. */
  constructor({ limit = Infinity } = {}) {
    this.#limit = limit;
  }

  /** Removes this value wherever it turns up from now on. */
  add(secret: string, source: Source): void {
    const secrets = this.#known[source];
    if (secret.length < MIN_SECRET_LENGTH || secret === REDACTED || secrets.has(secret)) return;
    if (secrets.size === this.#limit) secrets.delete(secrets.values().next().value!);
    secrets.add(secret);
    this.#longestFirst = undefined;
  }

  /** Adds what these calls took or gave as a credential. Without a digit, a value may be a word of ordinary text. */
  addFromCalls(calls: Calls): this {
    const mapper: DataMapper = {
      value: (value, { name }) => {
        const isSecret = typeof value === 'string' && credentialByName(value, name) === 'yes' && /\d/.test(value);
        if (isSecret) this.add(value, 'data');
      },
    };
    for (const { args, result } of calls) mapData([args, result], mapper);
    return this;
  }

  /** Adds what the environment holds now. `text` does so by itself, once in each stretch of synchronous code. */
  addFromEnvironment(): this {
    // The report's page has no `process`.
    const variables = (globalThis.process as NodeJS.Process | undefined)?.env ?? {};
    for (const name of Object.getOwnPropertyNames(variables)) {
      if (isSecretVariable(name)) this.add(variables[name] ?? '', 'environment');
    }
    if (!this.#isEnvironmentFresh) void Promise.resolve().then(() => (this.#isEnvironmentFresh = false));
    this.#isEnvironmentFresh = true;
    return this;
  }

  text(text: string): string {
    if (text.length < MIN_SECRET_LENGTH) return text;
    if (!this.#isEnvironmentFresh) this.addFromEnvironment();
    // One value may be a part of another, whose rest would then be left.
    this.#longestFirst ??= Object.values(this.#known)
      .flatMap((secrets) => [...secrets])
      .sort((a, b) => b.length - a.length);
    let rest = text;
    for (const secret of this.#longestFirst) if (rest.includes(secret)) rest = rest.replaceAll(secret, REDACTED);
    return redactShapes(rest);
  }

  /** The value of a named field. A program or a model may read it again, so a short one that is in doubt is kept. */
  field(value: string | number, name: string): string | number {
    const answer = credentialByName(value, name);
    if (typeof value === 'number') return answer === 'yes' ? REDACTED : value;
    const isKept = answer === 'no' || (answer === 'doubt' && value.trimStart().length < MIN_SECRET_LENGTH);
    return isKept ? this.text(value) : REDACTED;
  }

  /** A copy of JSON data without credentials. */
  data<Data>(data: Data): Data {
    return mapData(data, {
      value: (value, { name }) => this.field(value, name),
      label: (key) => this.text(key),
    }) as Data;
  }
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
