// What an agent may return before its work is done. A harness reads it to its end, and `instrument` follows its reader.
import type { Fields } from '../../formats/fields.ts';
import { isAsyncIterable, isLiteral, isRecord, isThenable, kindOf } from '../../util/values.ts';

type StreamKind =
  | 'web stream'
  | 'node stream'
  | 'response'
  /** A generator, synchronous or not, or any other async iterator. */
  | 'iterator'
  | 'iterable'
  /** Of the AI SDK's `streamText`, or of Mastra. It keeps a copy for each reader. */
  | 'text result'
  /** Of the AI SDK's `streamObject`. It does its work only while one of its streams is read. */
  | 'object result'
  /** Of the OpenAI Agents SDK. It runs on whether or not it is read. */
  | 'run result'
  /** An emitter of a provider's SDK, such as `messages.stream()` or `runTools()`. It runs on too. */
  | 'helper';

export function streamKindOf(value: Fields): StreamKind | undefined {
  const kind = kindOf(value);
  if (kind === 'ReadableStream') return value.locked ? undefined : 'web stream';
  if (kind === 'Response') return value.body && !value.bodyUsed ? 'response' : undefined;
  if (kind === 'Generator') return 'iterator';
  if (typeof value.consumeStream === 'function') return 'text result';
  if ('partialObjectStream' in value) return 'object result';
  if (typeof value.on === 'function' && typeof value.ended === 'boolean' && 'done' in value) return 'helper';
  if (!isAsyncIterable(value)) return undefined;
  if (isThenable(value.completed)) return 'run result';
  if (typeof value.on === 'function' && typeof value.readableEnded === 'boolean') return 'node stream';
  return typeof value.next === 'function' ? 'iterator' : 'iterable';
}

/**
 * `{ id, stream }` is a stream too. A `Response` in a field is there for its headers, and an instance of a class may hold
 * sockets, logs and subscriptions that never end.
 */
export function streamFieldsOf(value: Fields): [key: string, stream: Fields][] {
  const isWork = (field: Fields): boolean => {
    const kind = streamKindOf(field) ?? 'response';
    const mayBeEndless = kind === 'node stream' || (kind === 'iterable' && !field.tee) || kindOf(field) === 'Generator';
    return kind !== 'response' && (isLiteral(value) || !mayBeEndless);
  };
  return fieldsWhere(value, isWork);
}

/** An instance's own promises, such as `closed`, are no work of the agent's. */
export function promiseFieldsOf(value: Fields): [key: string, promise: PromiseLike<unknown>][] {
  const fields = isLiteral(value) ? fieldsWhere(value, (field) => kindOf(field) === 'Promise') : [];
  return fields as [string, Fields & PromiseLike<unknown>][];
}

/** Getters are left alone, since reading one may start work. */
function fieldsWhere(value: Fields, isWanted: (field: Fields) => boolean): [key: string, field: Fields][] {
  return Object.keys(value).flatMap((key) => {
    const field: unknown = Object.getOwnPropertyDescriptor(value, key)!.value;
    return isRecord(field) && isWanted(field) ? [[key, field] as const] : [];
  });
}

/** The value with other streams in its fields. A copy would lose an instance's methods and private fields. */
export function withFields<Value extends object>(value: Value, fields: Fields): Value {
  return isLiteral(value) || Object.isFrozen(value) ? { ...value, ...fields } : Object.assign(value, fields);
}
