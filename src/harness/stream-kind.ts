// What an agent may return before its work is done. A harness reads it to its end, and `instrument` follows its reader.
import { isAsyncIterable, isRecord, isThenable, kindOf } from '../trace/values.ts';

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

export function streamKindOf(value: Record<string, unknown>): StreamKind | undefined {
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

/** `{ id, stream }` is a stream too. A `Response` in a field is there for its headers. */
export function streamFieldsOf(value: Record<string, unknown>): [key: string, stream: Record<string, unknown>][] {
  if (Object.getPrototypeOf(Object.getPrototypeOf(value) ?? value) !== null) return [];
  return Object.keys(value).flatMap((key) => {
    const field: unknown = Object.getOwnPropertyDescriptor(value, key)!.value;
    return isRecord(field) && (streamKindOf(field) ?? 'response') !== 'response' ? [[key, field] as const] : [];
  });
}
