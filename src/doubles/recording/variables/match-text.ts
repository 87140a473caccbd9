import { findKeys, findLabelled } from '../../../redact/shapes.ts';
import { type Span, spansOf, toGlobal } from '../../../util/spans.ts';
import type { Bindings } from './bindings.ts';
import { escapeJson, unescapeJson } from './embedded-json.ts';
import { isCredential, parseTemplate, type Template, type Variable } from './template.ts';
import { hasShape } from './volatile.ts';

/** No id, date or temporary folder is longer. */
const MAX_VALUE = 300;

const WORD = /[^\s"&]*/y;
const QUOTED = /(?:[^"\\]|\\.){0,4096}/y;

/** A variable's value, and where it ends in the text. */
type Reading = [value: string, end: number];

/** Whether the text fits the template. If so its variables are bound, and if not they are left as they were. */
export function matchText(recorded: string, text: string, bindings: Bindings): boolean {
  const template = parseTemplate(recorded);
  const { literals, variables } = template;
  if (variables.length === 0) return literals[0] === text;
  if (!text.startsWith(literals[0]!) || !text.endsWith(literals.at(-1)!)) return false;

  // A value may hold the text that follows it, so a choice can prove wrong later.
  const reader = new Reader(template, text, bindings);
  const tried = new Set<string>();
  const choices = [{ mark: bindings.mark, readings: reader.readings(0, literals[0]!.length) }];
  for (let choice = choices.at(-1); choice; choice = choices.at(-1)) {
    bindings.rollBack(choice.mark);
    const { done, value: reading } = choice.readings.next();
    if (done) {
      choices.pop();
      continue;
    }
    const [index, [value, end]] = [choices.length, reading];
    if (tried.has(`${index} ${end}`) || !bindings.bind(variables[index - 1]!, value)) continue;
    if (index === variables.length) return true;
    tried.add(`${index} ${end}`);
    choices.push({ mark: bindings.mark, readings: reader.readings(index, end + literals[index]!.length) });
  }
  return false;
}

/** Binds the variables before the place where a text departs from its template, so that a message can show that place. */
export function bindUpToDifference(recorded: string, text: string, bindings: Bindings): void {
  const { literals, variables } = parseTemplate(recorded);
  const starts = [...literals.map((literal) => literal.slice(0, 1)), ''];
  const reader = new Reader({ literals: starts, variables }, text, bindings);
  let at = 0;
  for (const [index, variable] of variables.entries()) {
    if (!text.startsWith(literals[index]!, at)) return;
    const [reading] = reader.readings(index, at + literals[index]!.length);
    if (!reading || !bindings.bind(variable, reading[0])) return;
    at = reading[1];
  }
}

class Reader {
  readonly #template: Template;
  readonly #text: string;
  readonly #bindings: Bindings;
  #masked: Map<number, number> | undefined;
  #credentials: Span[] | undefined;

  constructor(template: Template, text: string, bindings: Bindings) {
    this.#template = template;
    this.#text = text;
    this.#bindings = bindings;
  }

  /** The values that a variable can have if it begins at `start`, the likeliest first. */
  *readings(index: number, start: number): Generator<Reading, undefined> {
    const text = this.#text;
    const { literals, variables } = this.#template;
    const [variable, next] = [variables[index]!, literals[index + 1]!];
    const lastEnd = index + 2 === literals.length ? text.length - next.length : undefined;
    const fits = (end: number): boolean => end >= start && (lastEnd ?? end) === end && text.startsWith(next, end);

    for (const value of this.#bindings.known(variable)) {
      const written = escapeJson(value, variable.depth);
      if (text.startsWith(written, start) && fits(start + written.length)) yield [value, start + written.length];
    }
    const limit = Math.min(this.#furthestEnd(variable, start), text.length);
    for (let end = lastEnd ?? text.indexOf(next, start); end >= start && end <= limit;) {
      const value = this.#allows(variable, start, end)
        ? unescapeJson(text.slice(start, end), variable.depth)
        : undefined;
      if (value !== undefined) yield [value, end];
      end = lastEnd === undefined && end < limit ? text.indexOf(next, end + 1) : -1;
    }
    if (variable.kind !== 'secret') return;
    this.#credentials ??= [...findKeys(text), ...findLabelled(text)];
    for (const span of this.#credentials) {
      if (span.start === start && fits(span.end)) yield [text.slice(start, span.end), span.end];
    }
  }

  /** A dummy key stands where the recording had a real one: any word, or anything between quotes. */
  #furthestEnd({ kind }: Variable, start: number): number {
    if (kind === 'run') return -1;
    if (kind === 'phrase' || kind === 'masked') return Infinity;
    if (kind !== 'secret') return start + MAX_VALUE;
    if (this.#template.literals.every((literal) => literal === '')) return Infinity;
    const pattern = this.#text[start - 1] === '"' ? QUOTED : WORD;
    pattern.lastIndex = start;
    return start + pattern.exec(this.#text)![0].length;
  }

  #allows({ kind, depth }: Variable, start: number, end: number): boolean {
    const { mask, since } = this.#bindings.variation();
    if (isCredential(kind)) return true;
    if (kind !== 'masked') return hasShape(kind, unescapeJson(this.#text.slice(start, end), depth) ?? '', since);
    this.#masked ??= new Map(
      mask
        .flatMap((part) => (typeof part === 'string' ? [] : spansOf(toGlobal(part), this.#text)))
        .sort((a, b) => b.start - a.start)
        .map((span) => [span.end, span.start]),
    );
    return (this.#masked.get(end) ?? Infinity) <= start;
  }
}
