import { looksRandom, REDACTED } from '../../../redact/credentials.ts';
import { type DataMapper, mapData } from '../../../redact/map-data.ts';
import { readJson } from '../../../util/values.ts';
import { Column, isColumn } from '../event-runs.ts';
import { escapeJson } from './embedded-json.ts';
import { isAnonymous, isCredential, parseTemplate, readWholeValue, type Variable } from './template.ts';
import type { Variation } from './templater.ts';

export const MASKED = '[masked]';

/** The values that a recording's variables have in one replay. */
export class Bindings {
  readonly variation: () => Variation;
  /** Whether `fill` has had to give a placeholder for a credential. */
  gavePlaceholder = false;

  readonly #recorded: ReadonlyMap<string, string>;
  readonly #recordedValues: ReadonlySet<string>;
  readonly #values = new Map<string, string>();
  /** The values of the variables that are bound one to one. */
  readonly #taken = new Set<string>();
  /** For a part of the recording, the part of the run that it has matched. */
  readonly #matched = new Map<unknown, unknown>();
  readonly #undo: (() => void)[] = [];

  constructor(recorded: Readonly<Record<string, string>>, variation: () => Variation) {
    this.#recorded = new Map(Object.entries(recorded));
    this.#recordedValues = new Set(this.#recorded.values());
    this.variation = variation;
  }

  /** What it stands for now, and what it stood for when it was recorded. */
  known({ kind, name }: Variable): string[] {
    const value = kind === 'run' ? this.variation().declared.get(name.slice('run:'.length)) : this.#values.get(name);
    return [value, this.#recorded.get(name)].filter((it) => it !== undefined);
  }

  /**
   * An id has one value, which no other has. A time or a dummy key may well be the same in two places where the
   * recording had two values, and the other way round, so there the latest value counts.
   */
  bind(variable: Variable, value: string): boolean {
    const { kind, name } = variable;
    const earlier = this.#values.get(name);
    if (earlier === value || isAnonymous(variable)) return true;
    // A short id need not look random, but a word such as "not_found" in its place is a change.
    const { length } = this.#recorded.get(name) ?? value;
    if (kind === 'id' && value.length !== length && !looksRandom(value)) return false;
    const isMaskedId = kind === 'masked' && looksRandom(value) && looksRandom(earlier ?? value);
    const isId = isMaskedId || kind === 'uuid' || kind === 'id' || kind === 'tmp' || kind === 'call';
    if (isId) {
      // An id that the recording has in another place is not new, so it has been swapped. A counter may give it again.
      const isSwapped = kind !== 'call' && this.#recordedValues.has(value) && this.#recorded.get(name) !== value;
      if (earlier !== undefined || this.#taken.has(value) || isSwapped) return false;
      this.#taken.add(value);
    }
    this.#values.set(name, value);
    this.#undo.push(() => {
      if (isId) this.#taken.delete(value);
      if (earlier === undefined) this.#values.delete(name);
      else this.#values.set(name, earlier);
    });
    return true;
  }

  hasMatched(recorded: unknown, actual: unknown): boolean {
    return this.#matched.get(recorded) === actual;
  }

  noteMatch(recorded: unknown, actual: unknown): void {
    this.#matched.set(recorded, actual);
    this.#undo.push(() => this.#matched.delete(recorded));
  }

  /** A state to which `rollBack` returns. */
  get mark(): number {
    return this.#undo.length;
  }

  rollBack(mark: number): void {
    while (this.#undo.length > mark) this.#undo.pop()!();
  }

  /** A copy of recorded data, with the values of this replay. */
  fill<Data>(data: Data): Data {
    return fillWith(data, (variable) => {
      const [value] = this.known(variable);
      this.gavePlaceholder ||= value === undefined;
      return value;
    });
  }

  /** The same for a message, which shows no credential. */
  show<Data>(data: Data): Data {
    return fillWith(data, (variable) => (isCredential(variable.kind) ? undefined : this.known(variable)[0]));
  }
}

/** A variable for which `valueOf` gives nothing gets a placeholder. */
export function fillWith<Data>(data: Data, valueOf: (variable: Variable) => string | undefined): Data {
  const placeholderOf = ({ kind }: Variable): string => (kind === 'masked' ? MASKED : REDACTED);
  const fillText = (text: string): string => {
    if (!text.includes('{{')) return text;
    const { literals, variables } = parseTemplate(text);
    return variables.reduce((filled, variable, at) => {
      const value = valueOf(variable);
      // In place of a number in JSON text, a placeholder needs quotes.
      const isBare = /^\s*[[{]/.test(text) && /":\s?$/.test(literals[at]!) && /^\s*[,}]/.test(literals[at + 1]!);
      const placeholder = isBare ? JSON.stringify(placeholderOf(variable)) : placeholderOf(variable);
      return filled + (value === undefined ? placeholder : escapeJson(value, variable.depth)) + literals[at + 1]!;
    }, literals[0]!);
  };
  const mapper: DataMapper = {
    value(given) {
      const variable = typeof given === 'string' && readWholeValue(given);
      if (!variable) return typeof given === 'string' ? fillText(given) : given;
      const value = valueOf(variable);
      return value === undefined ? placeholderOf(variable) : (readJson(value) ?? value);
    },
    label: fillText,
    readsBytes: true,
    whole(value) {
      if (!isColumn(value)) return undefined;
      const isPlain = (item: unknown): boolean => typeof item !== 'string' || !item.includes('{{');
      return new Column(value.values.map((item) => (isPlain(item) ? item : mapData(item, mapper))));
    },
  };
  return mapData(data, mapper) as Data;
}
