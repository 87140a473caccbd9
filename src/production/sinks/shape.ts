// What can be said of a value without giving it away.
import { REDACTED } from '../../redact/credentials.ts';
import { redactText } from '../../redact/redactor.ts';
import { encode } from '../../trace/stored.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { clip } from '../../util/format.ts';
import { isList, isRecord, isUnknown, kindOf } from '../../util/values.ts';

export const MAX_KEYS = 100;

export const hasFields = (value: unknown): value is Record<string, unknown> =>
  isRecord(value) && kindOf(value) === 'Object' && !isUnknown(value);

/** Objects get used as maps, whose keys are addresses, ids and sentences. */
export function isDataKey(key: string): boolean {
  if (/^[a-zA-Z_]{1,19}$/.test(key)) return false;
  return /@.+\.|\d{4}|\d\D+\d+\D+\d|\d-\d|\/| .+ .+ |^.{65}/s.test(key) || redactText(key) !== key;
}

/** A call that did not end well may bear a name that the model made up, of any length or content. */
export const toolNameOf = ({ name, status }: ToolCall): string =>
  status === 'ok' ? name : clip(redactText(name), 128);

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
