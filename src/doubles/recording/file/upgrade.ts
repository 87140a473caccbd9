// Versions 1 and 2 have no variables. They hold `[redacted]` and `[masked]`, and fold only the start of a list.
// Version 3 has no variables in bytes.
import { REDACTED } from '../../../redact/credentials.ts';
import { embeddedJson, mapData } from '../../../redact/map-data.ts';
import { encode } from '../../../trace/stored.ts';
import { isList, isRecord, mapValues, TAG } from '../../../util/values.ts';
import type { Mask } from '../options.ts';
import { type HttpExchange, isHttp, type Recorded, type Recording, RECORDING_VERSION } from '../recording.ts';
import { toGlobal } from '../../../util/spans.ts';
import { MASKED } from '../variables/bindings.ts';
import { escapeText, writeVariable, writeWholeValue } from '../variables/template.ts';

/** `after` is the number of an earlier exchange, and `repeats` says how many of its items begin each list of `json`. */
type FoldedRequest = HttpExchange['request'] & { after?: number; repeats?: Readonly<Record<string, number>> };

export function upgrade(recording: Recording): Recording {
  if (recording.tracespecRecording === RECORDING_VERSION) return recording;
  if (recording.tracespecRecording === 3) return { ...recording, exchanges: recording.exchanges.map(fromVersion3) };
  const exchanges: Recorded[] = [];
  for (const exchange of recording.exchanges) {
    const request = unfolded(mapText(exchange.request, toRequestTemplate) as FoldedRequest, exchanges);
    exchanges.push({ ...exchange, request, response: mapText(withBytes(exchange.response), toTemplate) } as Recorded);
  }
  return { ...recording, input: mapText(recording.input, toRequestTemplate), exchanges };
}

function fromVersion3(exchange: Recorded): Recorded {
  const escapeBytes = (data: unknown): unknown =>
    mapData(data, {
      value: (value) => value,
      whole: (part) => (isRecord(part) && part[TAG] === 'Uint8Array' ? mapText(part, escapeText) : undefined),
    });
  if (!isHttp(exchange)) return escapeBytes(exchange) as Recorded;
  const { response } = exchange;
  const isBinary = 'base64' in exchange.response;
  return isBinary ? ({ ...exchange, response: escapeBytes(withBytes(response)) } as Recorded) : exchange;
}

function withBytes({ base64, ...response }: Recorded['response'] & { base64?: unknown }): unknown {
  return typeof base64 === 'string' ? { ...response, bytes: encode(Buffer.from(base64, 'base64')) } : response;
}

const mapText = (data: unknown, change: (text: string) => string): unknown =>
  mapData(data, {
    value: (value) => (typeof value === 'string' ? change(value) : value),
    label: change,
    readsBytes: true,
  });

const toTemplate = (text: string): string => escapeText(text).replaceAll(REDACTED, writeVariable('secret:0'));

function toRequestTemplate(text: string): string {
  const anything = writeWholeValue('masked:0');
  if (text === MASKED) return anything;
  const template = toTemplate(text);
  const fields = embeddedJson(text) ? template.replaceAll(`"${MASKED}"`, `"${anything}"`) : template;
  return fields.replaceAll(MASKED, writeVariable('masked:0'));
}

function unfolded({ after = 0, repeats, ...request }: FoldedRequest, earlier: readonly Recorded[]): FoldedRequest {
  if (!repeats) return request;
  const fieldOf = ({ json }: { json?: unknown }, name: string): unknown => (isRecord(json) ? json[name] : undefined);
  const base = (earlier[after - 1]?.request ?? {}) as FoldedRequest;
  const lists = mapValues(repeats, (count, name) => {
    const [first, rest] = [fieldOf(base, name), fieldOf(request, name)];
    const repeated = isList(first) ? first.slice(0, Number(count)) : [];
    if (repeated.length === count && isList(rest)) return repeated.concat(rest);
    throw new Error(`the request of exchange ${earlier.length + 1} repeats items that are not there`);
  });
  return { ...request, json: { ...(request.json as object), ...lists } };
}

/** A run's input as those versions masked it, since their files are named after its digest. */
export function maskedAsBefore(input: unknown, mask: Mask): unknown {
  const maskText = (text: string): string =>
    mask.reduce<string>((masked, part) => {
      if (typeof part === 'string') return masked;
      const pieces = masked.split(MASKED).map((piece) => piece.replace(toGlobal(part), (match) => match && MASKED));
      return pieces.join(MASKED);
    }, text);
  const apply = (value: unknown, change: (text: string) => string): unknown => {
    if (isList(value)) return value.map((item) => apply(item, change));
    if (isRecord(value)) return mapValues(value, (field, key) => (mask.includes(key) ? MASKED : apply(field, change)));
    if (typeof value !== 'string') return value;
    const data = embeddedJson(value);
    const masked = data ? JSON.stringify(apply(data, String)) : value;
    return change(masked === JSON.stringify(data) ? value : masked);
  };
  return mask.length > 0 ? apply(input, maskText) : input;
}
