import { clip, count, fieldLabel } from '../util/format.ts';
import { isAsymmetric, isList, isUnknown, kindOf } from '../util/values.ts';
import { credentialByName, REDACTED } from './credentials.ts';
import { type Field, fieldOf, itemsOf } from './fields.ts';
import { displayRedactor, redactText } from './redactor.ts';

/** Lets a value, such as `exact(...)`, say how it is shown. */
export const SHOW = Symbol.for('tracespec.show');

/** A credential that straddles the cut is still found whole. */
const SCRUB_MARGIN = 400;

interface Matcher {
  sample?: unknown;
  toAsymmetricMatcher?(): string;
  toString(): string;
}

/** A value on one line of at most `width` characters, without credentials. The work is bounded by the width. */
export function preview(value: unknown, width = 80): string {
  return clip(show(value, width), width);
}

/** Previews the value of a named field, which may be a credential by its name alone. */
export function previewField(name: string, value: unknown, width = 80): string {
  return clip(show(value, width, { name }), width);
}

/** Text cut to `width`. Its credentials go first, since half of one would not be found. */
export function excerpt(text: string, width: number): string {
  return clip(redactText(text), width);
}

function show(value: unknown, room: number, field: Field = { name: '' }): string {
  const { name } = field;
  if (typeof value === 'string') {
    const isSecret = credentialByName(value, name) !== 'no' && !displayRedactor().isKept(value);
    return isSecret ? REDACTED : JSON.stringify(redactText(value.slice(0, room + SCRUB_MARGIN)));
  }
  if (typeof value === 'number') return String(displayRedactor().field(value, name));
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return `[function${value.name && ` ${value.name}`}]`;
  if (typeof value !== 'object' || value === null) return String(value);
  if (room <= 0) return '…';
  if (isList(value)) {
    const fieldAt = itemsOf(value, field);
    return `[${showEach(value.keys(), room, (at, left) => show(value[at], left, fieldAt(at)))}]`;
  }
  if (isUnknown(value)) return `<${value.reason}>`;
  if (SHOW in value) return (value[SHOW] as () => string)();
  if (isAsymmetric(value)) return showMatcher(value, room);

  const kind = kindOf(value);
  if (kind === 'Date') return `Date(${(value as Date).toJSON()})`;
  if (kind === 'RegExp') return (value as RegExp).toString();
  if (kind === 'Set') return `Set(${showEach(value as Set<unknown>, room, (item, left) => show(item, left, field))})`;
  if (kind === 'Map') {
    const showPair = ([key, item]: [unknown, unknown], left: number): string =>
      `${show(key, left)} => ${show(item, left, { name: typeof key === 'string' ? key : '' })}`;
    return `Map(${showEach(value as Map<unknown, unknown>, room, showPair)})`;
  }
  if (kind === 'Uint8Array') return `<${count((value as Uint8Array).length, 'byte')}>`;
  if (kind !== 'Object') return `[${kind}]`;

  const fields = showEach(Object.keys(value), room, (key, left) => {
    const holder = value as Record<string, unknown>;
    return `${fieldLabel(key)}: ${show(holder[key], left, fieldOf(holder, key, field))}`;
  });
  return fields ? `{ ${fields} }` : '{}';
}

function showEach<Item>(items: Iterable<Item>, room: number, showItem: (item: Item, room: number) => string): string {
  let text = '';
  for (const item of items) {
    if (text.length > room) break;
    text += (text && ', ') + showItem(item, room - text.length - 2);
  }
  return text;
}

function showMatcher(matcher: Matcher, room: number): string {
  // Only Bun can look inside its own. Fields would be shown unredacted, so they are left out.
  const { Bun } = globalThis as { Bun?: { inspect(value: unknown): string } };
  if (Bun && !('asymmetricMatch' in matcher)) return Bun.inspect(matcher).replace(/ [{"].*/s, '(…)');
  if (matcher.sample === undefined || typeof matcher.sample === 'function') {
    return matcher.toAsymmetricMatcher?.() ?? '[matcher]';
  }
  return `${matcher.toString()}(${show(matcher.sample, room - 2)})`;
}
