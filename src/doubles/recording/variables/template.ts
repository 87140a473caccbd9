// Every string in a recording is a template: text with variables in it, such as `Saved as {{uuid:1}}`.
import type { Span } from '../../../util/spans.ts';

/** A `phrase` is a credential of several words, and `run` is a value that the run has declared. */
export type Kind = 'uuid' | 'id' | 'call' | 'tmp' | 'date' | 'time' | 'run' | 'masked' | 'secret' | 'phrase';

export interface Variable {
  kind: Kind;
  /** Such as `uuid:1`. The number 0 stands for a value that is not the same as any other. */
  name: string;
  /** How many times it is escaped for JSON text. */
  depth: number;
}

/** There is one more literal than there are variables. */
export interface Template {
  literals: string[];
  variables: Variable[];
}

const NAME = '(uuid|id|call|tmp|date|time|run|masked|secret|phrase):\\w+';
const VARIABLE = new RegExp(`\\{\\{(${NAME})((?:\\|json)*)\\}\\}`, 'g');
const WHOLE_VALUE = new RegExp(`^\\{\\{=(${NAME})\\}\\}$`);

export const isCredential = (kind: Kind): boolean => kind === 'secret' || kind === 'phrase';

export const isAnonymous = ({ name }: Variable): boolean => name.endsWith(':0');

/** Braces that could be taken for a variable's get a `!` after them. */
export const escapeText = (text: string): string => text.replace(/\{\{(?=[=!]|[a-z]+:)/g, '{{!');

export const writeVariable = (name: string, depth = 0): string => `{{${name}${'|json'.repeat(depth)}}}`;

/** For a value that need not be a string. */
export const writeWholeValue = (name: string): string => `{{=${name}}}`;

export function readWholeValue(text: string): Variable | undefined {
  const [, name, kind] = (text.startsWith('{{=') && WHOLE_VALUE.exec(text)) || [];
  return name ? { name, kind: kind as Kind, depth: 0 } : undefined;
}

export function variablesIn(text: string): (Variable & Span)[] {
  return Array.from(text.matchAll(VARIABLE), ({ index, 0: all, 1: name = '', 2: kind, 3: escapes = '' }) => {
    return { name, kind: kind as Kind, depth: escapes.length / '|json'.length, start: index, end: index + all.length };
  });
}

export function parseTemplate(text: string): Template {
  const variables = variablesIn(text);
  const literals = [...variables, undefined].map((variable, at) =>
    text.slice(variables[at - 1]?.end, variable?.start).replaceAll('{{!', '{{'),
  );
  return { literals, variables };
}

/** JSON text with variables, made ready to be parsed: their values are then escaped once less. */
export const oneLevelDown = (text: string): string => text.replace(VARIABLE, (all) => all.replace('|json', ''));
