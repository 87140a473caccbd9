import { type Format, type ModelRequest, openaiChat } from '../../formats/index.ts';

/** A request to a model provider, as it left the SDK. */
export interface WireRequest {
  method: string;
  url: URL;
  contentType: string;
  /** As it was sent, or `undefined` where it had no body or one that cannot be seen. */
  raw: string | Uint8Array | undefined;
  /** The body parsed, where it is JSON. */
  body: unknown;
  /** Absent for any other API of a provider. */
  format: Format | undefined;
  /** Absent where the request asks for no reply in a known format, or could not be read. */
  read: ModelRequest | undefined;
}

export interface WireResponse {
  status: number;
  contentType: string;
  body: string | Uint8Array;
  /** The connection broke after this much of the body. */
  cut?: boolean | undefined;
  /** Where the response stands for an earlier one: when that was asked for, and how long it took. */
  original?: { at: number; durationMs: number } | undefined;
}

/** How an exchange with a real provider went. */
export interface Outcome {
  /** Absent where no response came. */
  response: Omit<WireResponse, 'original'> | undefined;
  at: number;
  durationMs: number;
  /** It was the agent that gave up. */
  isAbandoned: boolean;
  /** The provider refused the request or broke off its reply. */
  failed: boolean;
}

export type OutcomeListener = (outcome: Outcome) => void;

/**
 * Answers a request in place of the provider, or lets it through by returning a listener for its outcome.
 * If it throws, the run is stopped with that error.
 */
export type ModelDouble = (request: WireRequest) => WireResponse | OutcomeListener;

export function errorResponse(format: Format | undefined, status: number, message: string): WireResponse {
  const body = JSON.stringify((format ?? openaiChat).writeError(status, message));
  return { status, contentType: 'application/json', body };
}

/** A double's errors tell the SDKs to retry at once, since there is nothing to wait for. Some take 0 for no advice. */
export function headersOf({ status, contentType }: WireResponse): Record<string, string> {
  return { 'content-type': contentType, ...(status >= 400 && { 'retry-after-ms': '1', 'retry-after': '0' }) };
}
