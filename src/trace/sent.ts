// What a test's run sent to providers. It is held beside the trace, so that no file, log or report gets it.
import { isRecord } from '../util/values.ts';
import type { ModelCall, Trace } from './trace.ts';

/** The JSON text of each field of a body, or of each item where the field is a list. */
export type BodyParts = readonly (readonly [field: string, json: string | readonly string[]])[];

/** One request to a provider. */
export interface SentRequest {
  readonly address: string;
  /** Absent where the body was not seen, or is no JSON object. */
  readonly body: BodyParts | undefined;
  /** The model that it asks for. */
  readonly model: string | null;
  /** What identifies the last reply in its history. */
  readonly lastReply: readonly string[];
  /** What identifies the reply to it. Empty until that has come. */
  readonly reply: string[];
  /** The model call that answered it. */
  readonly step?: number | undefined;
}

/** Holds each distinct part once, since every request of a dialogue repeats the one before. */
export type PartPool = Map<string, string>;

export interface Sent {
  readonly requests: readonly SentRequest[];
  readonly pool: PartPool;
  /** What a model call would have cost with other usage, at the run's prices. */
  readonly costOf: (call: ModelCall) => number | null;
}

const SENT = Symbol.for('tracespec.sent');

/** Nothing for a trace that was stored, copied or imported. */
export const sentBy = ({ modelCalls }: Trace): Sent | undefined => Reflect.get(modelCalls, SENT) as Sent | undefined;

/** The list of model calls carries it, since that stays the same object where a trace is spread into another. */
export function withSent(modelCalls: ModelCall[], sent: Sent | undefined): ModelCall[] {
  return sent ? Object.defineProperty(modelCalls, SENT, { value: sent }) : modelCalls;
}

export function pooled(body: BodyParts, pool: PartPool): BodyParts {
  const once = (json: string): string => pool.get(json) ?? pool.set(json, json).get(json)!;
  return body.map(([field, json]) => [field, typeof json === 'string' ? once(json) : json.map(once)]);
}

/** The id of the history that a request continues, where the provider holds that. */
export function heldHistoryId(body: Readonly<Record<string, unknown>>): string | undefined {
  const held = body.previous_response_id ?? body.previous_interaction_id ?? body.conversation;
  const id = isRecord(held) ? held.id : held;
  return typeof id === 'string' ? id : undefined;
}

/** What a conversation has sent, with its next turn. */
export function joinSent(whole: Trace, next: Trace): Sent | undefined {
  const [before, after] = [sentBy(whole), sentBy(next)];
  if (!before || !after) return undefined;
  const later = after.requests.map((request) => ({
    ...request,
    body: request.body && pooled(request.body, before.pool),
    step: request.step && request.step + whole.modelCalls.length,
  }));
  return { ...before, requests: [...before.requests, ...later] };
}
