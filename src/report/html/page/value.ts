import { preview } from '../../../redact/preview.ts';
import { fieldLabel, whole } from '../../../util/format.ts';
import { isList, kindOf, TAG } from '../../../util/values.ts';
import { button, type Child, fill, h } from './dom.ts';

const LINE_WIDTH = 56;
/** Laying out megabytes of text takes seconds, so the rest waits to be asked for. */
const SHOWN_CHARACTERS = 10_000;

/** A value in full: text as it reads, anything else indented. */
export function valueView(value: unknown): HTMLElement {
  return longText(h('pre'), typeof value === 'string' && value.trim() ? value : indented(value, ''));
}

export function longText(element: HTMLElement, text: string, shown = SHOWN_CHARACTERS): HTMLElement {
  const left = text.length - shown;
  const more: Child =
    left > 0 &&
    button(`Show more (${whole(left)} characters left)`, () => {
      longText(element, text, shown * 10)
        .querySelector('button')
        ?.focus({ preventScroll: true });
    });
  return fill(element, text.slice(0, shown), more);
}

function indented(value: unknown, indent: string): string {
  const line = preview(value, LINE_WIDTH + 1);
  if (line.length < LINE_WIDTH) return line;
  const inner = `${indent}  `;
  const block = (open: string, parts: string[], close: string): string =>
    `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent}${close}`;

  if (isList(value)) {
    const items = value.map((item) => indented(item, inner));
    return block('[', items, ']');
  }
  if (typeof value !== 'object' || value === null || kindOf(value) !== 'Object' || TAG in value) {
    return preview(value, Infinity);
  }
  const fields = Object.entries(value).map(([key, field]) => `${fieldLabel(key)}: ${indented(field, inner)}`);
  return block('{', fields, '}');
}
