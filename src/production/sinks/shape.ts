// What can be said of a value without giving it away.
import { REDACTED } from '../../redact/credentials.ts';
import { redactText } from '../../redact/redactor.ts';
import { encode } from '../../trace/stored.ts';
import type { ToolCall, Trace, TraceError } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { isList, isRecord, isUnknown, kindOf } from '../../util/values.ts';

export const MAX_KEYS = 100;

export const hasFields = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && kindOf(value) === 'Object' && !isUnknown(value);

/** Whether a key may be data and not a field's name. Objects get used as maps, whose keys are people, ids and sentences. */
export function isDataKey(key: string): boolean {
  // Most keys are like this, and need no search for each credential that the process knows.
  if (/^[a-zA-Z_]{1,19}$/.test(key)) return false;
  const isIdentifier = /^[@$]?[\w.-]{1,64}$/.test(key);
  return !isIdentifier || /\d{4}|\d\D+\d+\D+\d|\d-\d/.test(key) || redactText(key) !== key;
}

/** An error's name, unless it may be data: a result's `{ name, message }` can name a person, such as McDonald. */
export function errorClass({ name }: TraceError, call?: Pick<ToolCall, 'result'>): string {
  const shape = call?.result === undefined ? /^(\w*(Error|Exception)|([A-Z][a-z]+){2,})$/ : /^\w*(Error|Exception)$/;
  return name.length <= 64 && shape.test(name) ? redactText(name) : 'Error';
}

export const withheldText = (text: string): string => `[withheld, ${count(text.length, 'character')}]`;

export function withheldError(error: TraceError, call?: ToolCall): TraceError {
  return { name: errorClass(error, call), message: withheldText(error.message) };
}

/** Stands for a name that the model made up, or that is not known. */
export const UNKNOWN_NAME = '(unknown)';

/** The tools that a finished run had: those that it listed, and those that took a call. */
export function toolsOf({ tools, toolCalls }: Trace): { hasTool(name: string): boolean } {
  const listed = tools.filter(({ origin }) => origin !== 'observed');
  const names = new Set([...listed, ...toolCalls.filter(({ status }) => status !== 'invalid')].map(({ name }) => name));
  return { hasTool: (name) => names.has(name) };
}

/** The sorted names of an object's fields, or none for any other value. */
export function keysOf(value: unknown): string[] {
  if (!hasFields(value)) return [];
  const keys = Object.keys(value);
  if (keys.length <= MAX_KEYS && !keys.some(isDataKey)) return keys.sort();
  const names = keys.filter((key) => !isDataKey(key)).sort();
  return [...names.slice(0, MAX_KEYS), REDACTED];
}

/** The bytes of a snapshot as JSON in UTF-8, or `null` where the trace does not hold it. */
export function sizeOf(value: unknown): number | null {
  if (isUnknown(value)) return null;
  if (value === undefined) return 0;
  if (ArrayBuffer.isView(value)) return value.byteLength;
  try {
    return Buffer.byteLength(JSON.stringify(value));
  } catch {
    // It holds a BigInt.
    return Buffer.byteLength(JSON.stringify(encode(value)));
  }
}

/** A result such as `{ alice: 3 }` for `{ users: ['alice'] }`, whose keys would give the arguments away. */
export function isKeyedByArguments({ args, result }: ToolCall): boolean {
  if (!isRecord(result)) return false;
  const isKey = (value: unknown): boolean =>
    typeof value === 'string' ? Object.hasOwn(result, value) : isList(value) && value.some(isKey);
  return isRecord(args) ? Object.values(args).some(isKey) : isKey(args);
}
