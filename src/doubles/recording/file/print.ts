import { isList } from '../../../util/values.ts';
import { REPEAT } from './repeats.ts';

/** Indented JSON, with one line for each event of a stream, each repeat and each list of numbers. */
export function printJson(value: unknown, indent: string, key = ''): string {
  if (typeof value !== 'object' || value === null || REPEAT in value) return JSON.stringify(value ?? null);
  if (isList(value) && value.every((item) => typeof item === 'number')) return JSON.stringify(value);
  const inner = `${indent}  `;
  const lines = isList(value)
    ? value.map((item) => (key === 'events' ? JSON.stringify(item) : printJson(item, inner)))
    : printFields(value, inner);
  const [open, close] = isList(value) ? '[]' : '{}';
  if (lines.length === 0) return `${open}${close}`;
  // `join` would copy a long text again at each level.
  return `${open}\n${inner}${lines.reduce((all, line) => `${all},\n${inner}${line}`)}\n${indent}${close}`;
}

export function printFields(record: object, indent: string): string[] {
  return Object.entries(record)
    .filter(([, field]) => field !== undefined)
    .map(([name, field]) => `${JSON.stringify(name)}: ${printJson(field, indent, name)}`);
}
