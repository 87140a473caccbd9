import type { Format, ModelRequest } from '../../formats/format.ts';

/** A model request as it left the SDK. */
export interface WireRequest {
  format: Format;
  method: string;
  url: URL;
  body: unknown;
  read: ModelRequest;
}

export interface WireResponse {
  status: number;
  contentType: string;
  body: string;
}

/** Answers a model request in place of the provider, or lets it through by returning nothing. */
export type ModelDouble = (request: WireRequest) => WireResponse | undefined;
