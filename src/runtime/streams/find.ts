// Finds the streams in what an agent returns.
import type { Fields } from '../../formats/fields.ts';
import { isLiteral, isRecord, kindOf } from '../../util/values.ts';
import type { StreamKind } from './kind.ts';
import { aiSdkObject, aiSdkText } from './sdks/ai-sdk.ts';
import { mastraResult } from './sdks/mastra.ts';
import { openaiAgentsResult } from './sdks/openai-agents.ts';
import { providerEmitter, providerStream } from './sdks/providers.ts';
import { asyncIterable, generator, nodeStream, response, webStream } from './standard.ts';

const SDK_KINDS = [aiSdkText, mastraResult, aiSdkObject, openaiAgentsResult, providerEmitter, providerStream];
/** The first that matches counts. Most are async iterables too, so that kind comes last. */
const KINDS: StreamKind[] = [webStream, response, nodeStream, generator, ...SDK_KINDS, asyncIterable];

export function streamKindOf(value: Fields): StreamKind | undefined {
  const kind = KINDS.find((one) => one.matches(value));
  // The agent is reading a locked stream itself.
  return kind === webStream && value.locked ? undefined : kind;
}

/** The objects in a value's fields. Getters are left alone, since reading one may start work. */
export function objectFieldsOf(value: Fields): [key: string, field: Fields][] {
  return Object.keys(value).flatMap((key) => {
    const field: unknown = Object.getOwnPropertyDescriptor(value, key)!.value;
    return isRecord(field) ? [[key, field] as const] : [];
  });
}

/**
 * `{ id, stream }` is a stream too. A `Response` in a field is there for its headers, and an instance of a class may hold
 * sockets, logs and subscriptions that never end.
 */
export function streamFieldsOf(value: Fields): [key: string, stream: Fields][] {
  return objectFieldsOf(value).filter(([, field]) => {
    const kind = streamKindOf(field);
    const mayBeEndless =
      kind === nodeStream || (kind === asyncIterable && !field.next) || kindOf(field) === 'Generator';
    return kind && kind !== response && (isLiteral(value) || !mayBeEndless);
  });
}

/** The value with other streams in its fields. A copy would lose an instance's methods and private fields. */
export function withFields(value: Fields, streams: (readonly [key: string, stream: object])[]): Fields {
  if (streams.every(([key, stream]) => stream === value[key])) return value;
  const fields = Object.fromEntries(streams);
  return isLiteral(value) || Object.isFrozen(value) ? { ...value, ...fields } : Object.assign(value, fields);
}
