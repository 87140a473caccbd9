import { toTraceError } from '../errors/errors.ts';
import type { Api, Endpoints, RequestHead } from '../formats/endpoints.ts';
import { type Fields, fieldsOf } from '../formats/fields.ts';
import { builtInFormats } from '../formats/index.ts';
import type { WireRequest } from '../runtime/model-double.ts';
import type { Run } from '../runtime/run.ts';
import { toText } from '../util/bytes.ts';
import { decompress } from '../util/decompress.ts';
import { readJson } from '../util/values.ts';
import { BodyParser } from './body-parser.ts';
import { credentialsOf, readHeaders } from './headers.ts';
import { keepRequest } from './sent.ts';

/** A larger body is looked at only where its address is a model API's. */
const MAX_SNIFFED_BYTES = 32 * 2 ** 20;

/** `fetch` labels a string as plain text, and axios labels one as a form. */
const MAY_BE_JSON = /^$|json|^text\/plain|urlencoded/i;

export function requestHead(method: string, address: string, headers: unknown): RequestHead | undefined {
  let url;
  try {
    url = new URL(address);
  } catch {
    return undefined;
  }
  return { method, url, headers: readHeaders(headers) };
}

/** Whether a request concerns the run. One that runs no model matters only to a double, which must keep it in. */
export function concerns(run: Run, api: Api | undefined): api is Api {
  return api !== undefined && (api.format !== undefined || api.hides.length > 0 || run.modelDouble !== undefined);
}

/** The API that a request is for whatever its body. A WebSocket's handshake shows nothing of what will be sent. */
export function apiByAddress(endpoints: Endpoints, request: RequestHead): Api | undefined {
  return endpoints.apiOf(request, 'upgrade' in request.headers ? 'unseen' : {});
}

/** Whether a request's body could show it to be a model call. `size` is unknown for a stream, which may never end. */
export function mayHaveModelBody(endpoints: Endpoints, request: RequestHead, size: number | undefined): boolean {
  if (request.method !== 'POST' || endpoints.isIgnored(request.url)) return false;
  const type = request.headers['content-type'] ?? '';
  const mayBeJson = MAY_BE_JSON.test(type);
  if (mayBeJson && size !== undefined && size <= MAX_SNIFFED_BYTES) return true;
  return (mayBeJson || type.startsWith('multipart/')) && endpoints.hasKnownPath(request);
}

/** Whether a tap has to get this request's body and call `admit`. An upload that passes by is noted as unread. */
export function needsAdmission(run: Run, request: RequestHead, size: number | undefined): boolean {
  if (mayHaveModelBody(run.endpoints, request, size)) return true;
  const api = apiByAddress(run.endpoints, request);
  const isUpload = api !== undefined && /^(POST|PUT|PATCH)$/.test(request.method);
  if (concerns(run, api)) return true;
  if (isUpload && (size !== 0 || request.method !== 'POST')) keepRequest(run, request);
  return false;
}

/** The same, for a request whose headers may yet change. */
export function mayNeedAdmission(run: Run, request: RequestHead): boolean {
  return request.method === 'POST' ? !run.endpoints.isIgnored(request.url) : needsAdmission(run, request, 0);
}

/** The size of a body that is all there. */
export function sizeOf(body: unknown): number | undefined {
  return typeof body === 'string' ? body.length : ArrayBuffer.isView(body) ? body.byteLength : undefined;
}

export function declaredSize({ headers }: RequestHead): number | undefined {
  return 'content-length' in headers ? Number(headers['content-length']) : undefined;
}

/** A body's JSON, and the fields by which its shape is judged. Those of a form have their names and no values. */
function parseBody(
  run: Run,
  { headers }: RequestHead,
  raw: WireRequest['raw'],
): { text?: string; json?: unknown; fields: Fields | 'unseen' } {
  if (raw === undefined) return { fields: 'upgrade' in headers ? 'unseen' : {} };
  if (headers['content-type']?.startsWith('multipart/')) {
    const names = Buffer.from(raw)
      .toString('latin1')
      .matchAll(/form-data; name="(\w+)/g);
    return { fields: Object.fromEntries([...names].map(([, name]) => [name, ''])) as Fields };
  }
  try {
    const parser = run.state(BodyParser, () => new BodyParser());
    const text = toText(typeof raw === 'string' ? raw : decompress(raw, headers['content-encoding']));
    const json = parser.parse(text);
    return { text, json, fields: fieldsOf(json) };
  } catch {
    return { fields: 'unseen' };
  }
}

/** Reads a request, and says why where it cannot. Gives nothing for one that does not concern the run. */
export function readRequest(
  run: Run,
  head: RequestHead,
  raw: WireRequest['raw'],
): { api: Api; request: WireRequest; problem?: string } | undefined {
  const { text, json, fields } = parseBody(run, head, raw);
  const api = run.endpoints.apiOf(head, fields);
  if (!api) return undefined;
  if (!concerns(run, api)) {
    // It runs no model, but a provider gets its content all the same.
    if (raw !== undefined) keepRequest(run, { url: head.url, body: json });
    return undefined;
  }

  const { method, url, headers } = head;
  const { format } = api;
  // A user's format may change what it reads, so it gets no part that other requests share.
  const body = format && text && !builtInFormats.includes(format) ? readJson(text) : json;
  const contentType = headers['content-type'] ?? '';
  const credentials = credentialsOf(url, headers);
  const asked = Object.entries(headers).filter(([name]) => format?.headers.includes(name));
  const request = {
    method,
    url,
    headers: Object.fromEntries(asked),
    contentType,
    credentials,
    raw,
    body,
    format,
    read: undefined,
  };
  if (!format || method === 'GET')
    return { api, request, problem: `is in an API that tracespec cannot read (${api.name})` };
  try {
    return { api, request: { ...request, read: format.readRequest(body, url, headers) } };
  } catch (error) {
    return { api, request, problem: `could not be read: ${toTraceError(error).message}` };
  }
}
