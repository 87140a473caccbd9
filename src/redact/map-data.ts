import { isList, isUnknown, kindOf, readJson, setOwn, TAG } from '../util/values.ts';
import { isSecretName } from './credentials.ts';
import { type Field, fieldOf, itemsOf } from './fields.ts';

export interface DataMapper {
  /** Gives what to put in place of a string or a number. */
  value(value: string | number, field: Field): unknown;
  /** The same for text that is no value: a key, or the reason of an `Unknown`. */
  label?(text: string, field: Field): string;
  /** Gives what to put in place of a changed value, of an object with a changed key, or of a changed date or the like. */
  mark?(changed: unknown): unknown;
  /** Gives what to put in place of any data, which is then not looked into, or `undefined` to go on. */
  whole?(data: unknown, field: Field): unknown;
  /** Takes any list of two for a name and its value, and not only those among headers and in a `Map`. */
  readsAllPairs?: boolean;
  /** `value` gets the text that stored bytes hold, and not their base64. It must give text back. */
  readsBytes?: boolean;
}

/** Data that is nested much deeper would overflow the stack of a walk through it. */
const MAX_DEPTH = 500;

const isWithin = (data: unknown, depth: number): boolean =>
  typeof data !== 'object' ||
  data === null ||
  (depth > 0 && Object.values(data).every((it) => isWithin(it, depth - 1)));

/** The object or list that a string holds as JSON, if it does. One that is too deep to be mapped stays text. */
export function embeddedJson(text: string): unknown {
  const data = /^\s*[[{]/.test(text) ? readJson(text) : undefined;
  return text.length <= 2 * MAX_DEPTH || isWithin(data, MAX_DEPTH) ? data : undefined;
}

/** A copy of JSON data, such as a value in its stored form, with each of its strings and numbers mapped. */
export function mapData(data: unknown, mapper: DataMapper, field: Field = { name: '' }, isPair = false): unknown {
  const replaced = mapper.whole?.(data, field);
  if (replaced !== undefined) return replaced;
  if (typeof data === 'string' || typeof data === 'number') {
    const mapped = mapper.value(data, field);
    return mapper.mark && mapped !== data ? mapper.mark(mapped) : mapped;
  }
  if (isList(data)) {
    const fieldAt = itemsOf(data, field, isPair || (mapper.readsAllPairs && data.length === 2));
    return data.map((item, at) => mapData(item, mapper, fieldAt(at)));
  }
  if (typeof data !== 'object' || data === null || kindOf(data) !== 'Object') return data;
  if (isUnknown(data)) return { ...data, reason: mapper.label?.(data.reason, field) ?? data.reason };
  const fields = data as Record<string, unknown>;
  return TAG in fields && 'value' in fields ? mapTagged(fields, mapper, field) : mapFields(fields, mapper, field);
}

/** What JSON lacks is stored as `{ $tracespec: kind, value }`. */
function mapTagged(
  { [TAG]: kind, value, ...rest }: Record<string, unknown>,
  mapper: DataMapper,
  field: Field,
): unknown {
  if (kind === 'Uint8Array' && mapper.readsBytes && typeof value === 'string') {
    return { [TAG]: kind, value: mapBytes(value, mapper, field) };
  }
  const hasPairs = kind === 'Map' || kind === 'Object';
  const mapped =
    hasPairs && isList(value) ? value.map((pair) => mapData(pair, mapper, field, true)) : mapData(value, mapper, field);
  const isCollection = hasPairs || kind === 'Set';
  if (mapper.mark && !isCollection && JSON.stringify(mapped) !== JSON.stringify(value)) return mapper.mark(mapped);
  return { [TAG]: kind, value: mapped, ...(mapFields(rest, mapper, field) as object) };
}

const CHARACTER = String.raw`[\t\n\r -~]|[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}|[\xf0-\xf4][\x80-\xbf]{3}`;
/** Eight or more printable characters of UTF-8, among bytes that are read as Latin-1. */
const TEXT_IN_BYTES = new RegExp(`(?:${CHARACTER}){8}(?:[ -~]+|${CHARACTER})*`, 'g');

function mapBytes(base64: string, mapper: DataMapper, field: Field): string {
  const mapText = (bytes: string): string => {
    const text = Buffer.from(bytes, 'latin1').toString();
    const mapped = mapper.value(text, field) as string;
    return mapped === text ? bytes : Buffer.from(mapped).toString('latin1');
  };
  const bytes = Buffer.from(base64, 'base64').toString('latin1');
  // A key need not be text.
  const mapped = isSecretName(field.name) ? String(mapper.value(bytes, field)) : bytes.replace(TEXT_IN_BYTES, mapText);
  return mapped === bytes ? base64 : Buffer.from(mapped, 'latin1').toString('base64');
}

function mapFields(fields: Record<string, unknown>, mapper: DataMapper, outer: Field): unknown {
  const mapped: Record<string, unknown> = {};
  let isRenamed = false;
  for (const key of Object.keys(fields)) {
    const label = mapper.label?.(key, outer) ?? key;
    isRenamed ||= label !== key;
    setOwn(mapped, label, mapData(fields[key], mapper, fieldOf(fields, key, outer)));
  }
  return mapper.mark && isRenamed ? mapper.mark(mapped) : mapped;
}
