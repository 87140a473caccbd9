import { isCannotTell, UsageError } from '../../errors/errors.ts';
import { assertOptions } from '../../errors/options.ts';
import { preview, previewField } from '../../redact/preview.ts';
import { isSecretName } from '../../redact/credentials.ts';
import { snapshot } from '../../trace/snapshot.ts';
import type { ToolCall } from '../../trace/trace.ts';
import { canonical, findUnknown, isList, isRecord, isThenable, isUnknown } from '../../util/values.ts';
import { isMistake } from '../answer.ts';
import { trapUnknownInCall } from '../placeholders.ts';
import { lacking } from '../pattern.ts';

/** The arguments or result of a tool whose types are not given. Fields of type `never` can be compared with anything. */
export type Loose = Record<string, never>;

/** The names in some arguments, and the paths that begin with one. */
type PathIn<Args> = unknown extends Args ? string : (keyof Args & string) | `${keyof Args & string}.${string}`;

/** What identifies a call: an argument name (`a.b` looks inside), several of them, or a function of the call. */
export type Key<Call extends ToolCall = ToolCall<Loose, Loose>> =
  | PathIn<Call['args']>
  | readonly PathIn<Call['args']>[]
  | ((call: Call) => unknown)
  | AnnotatedKey;

/** A function that names its own type for the call. A second signature would leave the others' parameter untyped. */
type AnnotatedKey = CallableFunction;

/** How the rule's call is paired with the other: by one key, by a key each, or by the other's result or a field of it. */
export type Same<Call extends ToolCall = ToolCall<Loose, Loose>, Other extends ToolCall = ToolCall<Loose, Loose>> =
  | Key<Call | Other>
  | { call: Key<Call>; other: Key<Other> }
  | { call: Key<Call>; result: true | PathIn<Other['result']> };

/** Reads a key from a call. */
export interface KeyReader {
  label: string;
  /** The arguments that it reads. */
  names: readonly string[];
  /** `undefined` where the call has none. */
  read(call: ToolCall): unknown;
}

/** Under this key every call is the same. */
export const NO_KEY: KeyReader = { label: '', names: [], read: () => true };

export function keyReader(key: unknown, what: string): KeyReader {
  if (key === undefined) return NO_KEY;
  if (typeof key === 'function') {
    return { label: 'key', names: [], read: (call) => computedKey(key as (call: ToolCall) => unknown, call) };
  }
  const names = isList(key) ? key : [key];
  if (names.length === 0 || !names.every((name): name is string => typeof name === 'string' && name !== '')) {
    throw new UsageError(`${what} must be an argument name, a list of names or a function, but is ${preview(key)}.`);
  }
  if (typeof key === 'string') return { label: key, names, read: (call) => valueAt(call.args, key) };
  return {
    label: names.join(' and '),
    names,
    read(call) {
      const values = names.map((name) => valueAt(call.args, name));
      return values.includes(undefined) ? undefined : values;
    },
  };
}

/** The readers for the rule's own call and for the other. */
export function pairReaders(same: unknown): [own: KeyReader, other: KeyReader] {
  if (!isRecord(same)) return [keyReader(same, 'same'), keyReader(same, 'same')];
  assertOptions(same, ['call', 'other', 'result'], 'same');
  const { call, other, result } = same;
  const readsResult = result === true || typeof result === 'string';
  if (call === undefined || (other === undefined) !== readsResult) {
    throw new UsageError(`A pair in same must be { call, other } or { call, result }, but is ${preview(same)}.`);
  }
  if (!readsResult) return [keyReader(call, 'same.call'), keyReader(other, 'same.other')];
  const read = (from: ToolCall): unknown =>
    result === true ? (from.result ?? undefined) : valueAt(from.result, result);
  return [keyReader(call, 'same.call'), { label: result === true ? 'result' : `result.${result}`, names: [], read }];
}

/** A key in a form that a Map compares by value: 7 is not "7", and key order does not matter. */
export function identityOf(reader: KeyReader, call: ToolCall, value = reader.read(call)): unknown {
  if (typeof value !== 'object') return value;
  const unheld = findUnknown(value);
  if (unheld) throw lacking(call, unheld);
  return `\0${canonical(value)}`;
}

/** The same where sharing a key counts against a call. A model must not get a new allowance by writing 7 as "7". */
export function looseIdentityOf(reader: KeyReader, call: ToolCall): unknown {
  const value = reader.read(call);
  return identityOf(reader, call, isList(value) ? value.map(asText) : asText(value));
}

const asText = (value: unknown): unknown =>
  typeof value === 'number' || typeof value === 'bigint' ? `${value}` : value;

export function describeKey(reader: KeyReader, call: ToolCall): string {
  const value = reader.read(call);
  return value === undefined ? `no ${reader.label}` : `${reader.label} ${previewKey(reader, value)}`;
}

/** Any part of a key may be a credential by its name. */
export function previewKey({ names, label }: KeyReader, value: unknown): string {
  return previewField(names.find(isSecretName) ?? label, value, 60);
}

/** `null` identifies nothing, so it counts as absent. */
function valueAt(value: unknown, path: string): unknown {
  if (typeof value !== 'object' || value === null) return undefined;
  const direct = (value as Record<string, unknown>)[path];
  if (direct !== undefined && typeof direct !== 'function') return direct ?? undefined;
  if (isUnknown(value)) return value;
  const dot = path.indexOf('.');
  return dot === -1 ? undefined : valueAt(valueAt(value, path.slice(0, dot)), path.slice(dot + 1));
}

function computedKey(key: (call: ToolCall) => unknown, call: ToolCall): unknown {
  if (call.args === undefined) return undefined;
  let value;
  try {
    value = key(trapUnknownInCall(call));
  } catch (error) {
    // A call that failed may lack the result or the arguments that the function reads. It has no key.
    if (call.status === 'ok' || isCannotTell(error) || isMistake(error)) throw error;
  }
  if (typeof value !== 'object' || value === null) return Number.isNaN(value) ? undefined : (value ?? undefined);
  if (isThenable(value)) throw new UsageError('A key function must not be async.');
  // As data, since two instances of a class such as URL have no fields to differ in.
  return isList(value) && value.every((part) => part == null) && value.length > 0 ? undefined : snapshot(value);
}
