import { type Format, type ModelRequest, openaiChat } from '../formats/index.ts';

/** A request to a model provider, as it left the SDK. */
export interface WireRequest {
  method: string;
  url: URL;
  /** Only those that say what is asked, as its format lists them. */
  headers?: Readonly<Record<string, string>>;
  contentType: string;
  /** The credentials in its headers and its query. */
  credentials: readonly string[];
  /** As it was sent, or `undefined` where it had no body or one that cannot be seen. */
  raw: string | Uint8Array | undefined;
  /** The body parsed, where it is JSON. */
  body: unknown;
  /** Absent for any other API of a provider. */
  format: Format | undefined;
  /** Absent where the request asks for no reply in a known format, or could not be read. */
  read: ModelRequest | undefined;
  /** The agent that sent it, where an adapter has named one. */
  agent?: string | null;
}

export interface WireResponse {
  /** `NO_RESPONSE` where the agent gave up before one came. */
  status: number;
  contentType: string;
  body: string | Uint8Array;
  /** What a gateway's header says that the request cost. */
  costUsd?: number | undefined;
  /** The connection broke after this much of the body. */
  cut?: boolean | undefined;
  /** The agent is expected to give up here, for this reason. The connection is not cut `until` it has had time to. */
  stall?: { reason: string; until: Promise<void> } | undefined;
  /** Its token counts were made up for the agent to read, and say nothing of what a model would use. */
  hasPlaceholderUsage?: boolean | undefined;
  /** Where the response stands for an earlier one. */
  original?: Timing | undefined;
}

export const NO_RESPONSE = 0;

/** The message of the error with which a double breaks its connection. */
export const CUT = 'the connection was cut';

/** Why an exchange ends that the agent has left without aborting it. */
export const LEFT = 'the agent stopped reading it';

/** When an exchange began, and how long it took. */
interface Timing {
  at: number;
  durationMs: number;
  /** Why an earlier try of the same request was given up. */
  earlierTry?: string | undefined;
}

/** How an exchange ended. */
export interface ExchangeOutcome extends Timing {
  /** Absent where no response came. */
  response:
    | Pick<WireResponse, 'status' | 'contentType' | 'body' | 'costUsd' | 'cut' | 'hasPlaceholderUsage'>
    | undefined;
  /** What ended it early. */
  error: string | undefined;
  /** It was the agent that gave up. */
  isAbandoned: boolean;
}

/** `failed`: the provider refused the request, broke off its reply or gave none. */
export type OutcomeListener = (outcome: ExchangeOutcome, failed: boolean) => void;

/**
 * Answers a request in place of the provider, or lets it through by returning a listener for its outcome.
 * If it throws, the run is stopped with that error.
 */
export type ModelDouble = (request: WireRequest) => WireResponse | OutcomeListener;

export function errorResponse(format: Format | undefined, status: number, message: string): WireResponse {
  return { status, ...(format ?? openaiChat).encodeError(status, message) };
}

/** A double's errors tell the SDKs to retry at once, since there is nothing to wait for. Some take 0 for no advice. */
export function headersOf({ status, contentType }: WireResponse): Record<string, string> {
  return { 'content-type': contentType, ...(status >= 400 && { 'retry-after-ms': '1', 'retry-after': '0' }) };
}
