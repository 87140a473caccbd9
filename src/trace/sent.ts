// What a test's run sent to providers. It is held beside the trace, so that no file, log or report gets it.
import type { Parts } from '../util/parts.ts';
import { isRecord } from '../util/values.ts';
import type { ModelCall, Trace } from './trace.ts';

export type RequestBody = Readonly<Record<string, unknown>>;

/** One request to a provider. */
export interface SentRequest {
  readonly address: string;
  /** Absent where the body was not seen, or is no JSON object. */
  readonly body: RequestBody | undefined;
  /** The model that it asks for. */
  readonly model: string | null;
  /** What identifies the last reply in its history. */
  readonly lastReply: readonly string[];
  /** The provider's id for the reply to it, and what else identifies that. Empty until it has come. */
  readonly reply: { id?: string | null; marks: readonly string[] };
  /** The model call that answered it. */
  readonly step?: number | undefined;
}

export interface Sent {
  readonly requests: readonly SentRequest[];
  /** Those of the requests' bodies. */
  readonly parts: Parts;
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

/** The id of the history that a request continues, where the provider holds that. */
export function heldHistoryId(body: RequestBody): string | undefined {
  const held = body.previous_response_id ?? body.previous_interaction_id ?? body.conversation;
  const id = isRecord(held) ? held.id : held;
  return typeof id === 'string' ? id : undefined;
}

/** Follows the histories that a provider holds. */
export class HeldHistories<Request> {
  /** The latest request of each, by the id of its reply or of its conversation. */
  private readonly latest = new Map<string | undefined, Request>();

  /** Gives the request that this one continues. */
  noteRequest(request: Request, body: RequestBody): Request | undefined {
    const id = heldHistoryId(body);
    const continued = this.latest.get(id);
    if (id && body.conversation) this.latest.set(id, request);
    return continued;
  }

  noteReply(request: Request, id: string | null | undefined): void {
    if (id) this.latest.set(id, request);
  }
}

/** What a conversation has sent, with its next turn. */
export function joinSent(whole: Trace, next: Trace): Sent | undefined {
  const [before, after] = [sentBy(whole), sentBy(next)];
  if (!before || !after) return undefined;
  const later = after.requests.map((request) => ({
    ...request,
    body: before.parts.share(request.body),
    step: request.step && request.step + whole.modelCalls.length,
  }));
  return { ...before, requests: [...before.requests, ...later] };
}
