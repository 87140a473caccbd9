import { preview } from '../../../redact/preview.ts';
import { clip, fieldLabel } from '../../../util/format.ts';
import { isList, kindOf, TAG } from '../../../util/values.ts';

const LINE_WIDTH = 56;

/** A value in full, as it is both shown and searched. Text has no escapes, at the top or inside an object. */
export const valueText = (value: unknown): string =>
  typeof value === 'string' && value.trim() ? value : indented(value, '');

/** The start of a value, on one line. */
export const valueLine = (value: unknown, width: number): string =>
  clip(indented(value, '').replace(/\s+/g, ' '), width);

const isLines = (value: unknown): value is string => typeof value === 'string' && value.includes('\n');

function indented(value: unknown, indent: string): string {
  if (typeof value === 'string') return `"${value.replaceAll('\n', `\n${indent} `)}"`;
  if (typeof value === 'number') return String(value);
  const inner = `${indent}  `;
  const enclosed = (open: string, parts: string[], close: string, padding: string): string => {
    if (parts.length === 0) return open + close;
    const width = parts.reduce((sum, part) => sum + part.length + 2, 2 * padding.length);
    return width < LINE_WIDTH && !parts.some(isLines)
      ? open + padding + parts.join(', ') + padding + close
      : `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;
  };

  if (isList(value)) {
    const items = value.map((item) => indented(item, inner));
    return enclosed('[', items, ']', '');
  }
  if (typeof value !== 'object' || value === null || kindOf(value) !== 'Object' || TAG in value) {
    return preview(value, Infinity);
  }
  const fields = Object.entries(value).map(([key, field]) =>
    isLines(field)
      ? `${fieldLabel(key)}:\n${inner}  ${indented(field, `${inner}  `)}`
      : `${fieldLabel(key)}: ${indented(field, inner)}`,
  );
  return enclosed('{', fields, '}', ' ');
}
