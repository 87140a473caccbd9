// Providers add, drop and null fields freely, so optional ones are read leniently. What a call depends on is required.
import { preview } from '../redact/preview.ts';
import { isList, isRecord } from '../util/values.ts';

export type Fields = Readonly<Record<string, unknown>>;

const NO_FIELDS: Fields = Object.freeze({});

export const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : NO_FIELDS);

export const listOf = (value: unknown): readonly unknown[] => (isList(value) ? value : []);

/** Empty text counts as absent. */
export const textOf = (value: unknown): string | null => (typeof value === 'string' && value !== '' ? value : null);

/** Protobuf's JSON and some databases write numbers as text. */
export function numberOf(value: unknown): number | null {
  if (typeof value === 'string') return /^\d+(\.\d+)?$/.test(value) ? Number(value) : null;
  return typeof value === 'number' && value >= 0 ? value : null;
}

/** The sum of the counts that are given, or `null` if none is. */
export function sumOf(counts: readonly unknown[]): number | null {
  let total = null;
  for (const count of counts.map(numberOf)) if (count !== null) total = (total ?? 0) + count;
  return total;
}

export function wrongShape(what: string, expected: string, value: unknown): Error {
  return new Error(`${what} should be ${expected}, but is ${value === undefined ? 'missing' : preview(value)}`);
}

export function assertFields(value: unknown, what: string): Fields {
  if (isRecord(value)) return value;
  throw wrongShape(what, 'an object', value);
}

export function assertList(value: unknown, what: string): readonly unknown[] {
  if (isList(value)) return value;
  throw wrongShape(what, 'a list', value);
}

/** A list that may be left out, but may not be something else. */
export const optionalList = (value: unknown, what: string): readonly unknown[] => assertList(value ?? [], what);

export function assertText(value: unknown, what: string): string {
  if (typeof value === 'string' && value !== '') return value;
  throw wrongShape(what, 'text', value);
}

/** Reads each object of a list. An error names the one that it came from: "message 3: ...". */
export function readEach(items: readonly unknown[], noun: string, read: (item: Fields, index: number) => void): void {
  let index = 0;
  try {
    for (; index < items.length; index++) read(assertFields(items[index], 'it'), index);
  } catch (error) {
    throw new Error(`${noun} ${index + 1}: ${(error as Error).message}`, { cause: error });
  }
}
