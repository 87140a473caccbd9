import { toTraceError } from '../errors/errors.ts';
import type { WireRequest } from '../runtime/model-double.ts';
import { isRecord, readJson } from '../util/values.ts';
import { toText } from '../util/bytes.ts';
import { decompress } from './bytes.ts';
import { type Endpoint, isFromModelSdk } from './endpoints.ts';
import { credentialsOf, type HeaderMap } from './headers.ts';

/** A request whose address is that of a provider's API. */
export interface Outgoing {
  endpoint: Endpoint;
  method: string;
  url: URL;
  headers: HeaderMap;
}

/** Whether a request is worth holding up for its body. An upload to a path that only looks like a provider's is not. */
export function mayBeForModel({ endpoint, headers }: Outgoing): boolean {
  return endpoint.isCertain || isFromModelSdk(headers) || /^$|json|^text\/plain/i.test(headers['content-type'] ?? '');
}

/** Reads a request, and says why where it cannot. Gives nothing if the body shows that it is for another service. */
export function readRequest(
  { endpoint, method, url, headers }: Outgoing,
  raw: WireRequest['raw'],
): { request: WireRequest; problem?: string } | undefined {
  const { format } = endpoint;
  const contentType = headers['content-type'] ?? '';
  const credentials = credentialsOf(url, headers);
  const request: WireRequest = { method, url, contentType, credentials, raw, body: undefined, format, read: undefined };
  let problem = `is in an API that tracespec cannot read (${endpoint.api})`;
  try {
    if (raw !== undefined && !contentType.startsWith('multipart/')) {
      request.body = readJson(toText(typeof raw === 'string' ? raw : decompress(raw, headers['content-encoding'])));
    }
    if (format && method !== 'GET') request.read = format.readRequest(request.body, url);
  } catch (error) {
    problem = `could not be read: ${toTraceError(error).message}`;
  }

  const { body } = request;
  const namesModel = isRecord(body) && (typeof body.model === 'string' || (request.read && 'prompt' in body));
  if (!endpoint.isCertain && !namesModel && !isFromModelSdk(headers)) return undefined;
  return request.read ? { request } : { request, problem };
}
