import { parsedIfJson } from '../../formats/content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  textOf,
  wrongShape,
} from '../../formats/fields.ts';
import { isList, isRecord, setOwn } from '../../util/values.ts';
import { timeOf } from '../time.ts';

/** A span, whatever exported it. */
export interface Span {
  traceId: string;
  id: string;
  parentId: string | null;
  name: string;
  /** Milliseconds since 1970. */
  start: number;
  end: number | null;
  attributes: Fields;
  /** The message, where it failed. */
  error: string | null;
  /** It comes from an API's answer that has other pages. */
  isFromPage?: boolean;
}

/** The lists that lead from an export down to its spans: OTLP's, Tempo's and Jaeger's. */
const CONTAINERS = [
  'resourceSpans',
  'resource_spans',
  'batches',
  'scopeSpans',
  'scope_spans',
  'instrumentationLibrarySpans',
  'spans',
];

/** Phoenix moves OpenInference's kind out of the attributes. Other exports have OpenTelemetry's kind in that field. */
const PHOENIX_KIND = /^(LLM|TOOL|AGENT|CHAIN|EMBEDDING|RERANKER|RETRIEVER|GUARDRAIL|EVALUATOR|PROMPT)$/;

function containerOf(record: Fields): string | undefined {
  if (isList(record.data) && record.data.some((item) => isSpans(fieldsOf(item)))) return 'data';
  return (
    CONTAINERS.find((key) => key in record) ?? ['trace', 'result'].find((key) => fieldsOf(record[key]).resourceSpans)
  );
}

export function isSpans(record: Fields): boolean {
  return containerOf(record) !== undefined || idsOf(record).id !== undefined;
}

/** Every span in an export, or the span that the record itself is. */
export function readSpans(record: Fields): Span[] {
  const key = containerOf(record);
  if (!key) return [readSpan(record)];
  const items = isRecord(record[key]) ? [record[key]] : assertList(record[key], `\`${key}\``);
  return items.flatMap((item) => {
    const inner = assertFields(item, `an item of \`${key}\``);
    // Protobuf's JSON leaves out an empty list.
    return key === 'spans' || containerOf(inner) || key === 'data' ? readSpans(inner) : [];
  });
}

function idsOf(span: Fields): { id: unknown; traceId: unknown } {
  const { spanContext } = span;
  const held: unknown = typeof spanContext === 'function' ? spanContext.call(span) : spanContext;
  const ids = fieldsOf(held ?? span._spanContext ?? (fieldsOf(span.context).span_id ? span.context : span));
  const traceId = ids.traceId ?? ids.trace_id ?? ids.traceID;
  // The JS console exporter calls it `id`.
  return { id: ids.spanId ?? ids.span_id ?? ids.spanID ?? (traceId && span.attributes ? span.id : undefined), traceId };
}

function readSpan(span: Fields): Span {
  const { id, traceId } = idsOf(span);
  const name = textOf(span.name ?? span.operationName) ?? '';
  const what = (field: string): string => `the ${field} of the span ${JSON.stringify(name.slice(0, 80))}`;
  const events = listOf(span.events ?? span.span_events).map(fieldsOf);
  const attributesOf = (event: string): Fields =>
    readAttributes(events.find((each) => each.name === event)?.attributes);
  const attributes = {
    ...attributesOf('gen_ai.client.inference.operation.details'),
    ...(PHOENIX_KIND.test(String(span.span_kind)) && { 'openinference.span.kind': span.span_kind }),
    ...readAttributes(parsedIfJson(span.attributes ?? span.tags)),
  };

  const given = span.startTimeUnixNano ?? span.start_time_unix_nano ?? span.startTime ?? span.start_time;
  const start = readTime(given ?? span.timestamp);
  if (start === null) throw wrongShape(what('start'), 'a time', given);
  const micros = typeof span.duration === 'number' ? span.duration : null;
  const end = readTime(span.endTimeUnixNano ?? span.end_time_unix_nano ?? span.endTime ?? span.end_time);
  return {
    traceId: assertText(traceId, what('trace id')),
    id: assertText(id, what('id')),
    parentId: parentOf(span),
    name,
    start,
    end: end ?? (micros === null ? null : start + micros / 1000),
    attributes,
    error: errorOf(span, attributes, attributesOf('exception')),
  };
}

function parentOf(span: Fields): string | null {
  const [reference] = listOf(span.references);
  const direct = span.parentSpanId ?? span.parent_span_id ?? span.parentId ?? span.parent_id ?? span.parentSpanID;
  return textOf(direct ?? fieldsOf(span.parentSpanContext).spanId ?? fieldsOf(reference).spanID);
}

function errorOf(span: Fields, attributes: Fields, exception: Fields): string | null {
  const status = fieldsOf(span.status);
  const code = status.code ?? status.status_code ?? span.status_code ?? attributes['otel.status_code'];
  const hasFailed = code === 2 || /ERROR$/i.test(textOf(code) ?? '') || attributes.error === true;
  if (!hasFailed && !attributes['error.type']) return null;
  const message = status.message ?? status.description ?? span.status_message ?? attributes['otel.status_description'];
  return textOf(message) ?? textOf(exception['exception.message']) ?? textOf(attributes['error.type']) ?? 'failed';
}

/** `[seconds, nanoseconds]`, ISO text, or a count since 1970 whose size shows its unit. */
function readTime(value: unknown): number | null {
  const time = isList(value) ? Number(value[0]) * 1000 + Number(value[1]) / 1e6 : (timeOf(value) ?? fromCount(value));
  return time > 0 && time < 1e14 ? time : null;
}

function fromCount(value: unknown): number {
  // Split, so that a whole millisecond stays exact.
  if (typeof value === 'string' && /^\d{18,19}$/.test(value))
    return Number(value.slice(0, -6)) + Number(value.slice(-6)) / 1e6;
  const count =
    typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint' ? Number(value) : NaN;
  return count > 1e17 ? count / 1e6 : count > 1e14 ? count / 1e3 : count > 1e11 ? count : count * 1000;
}

/** An object, or OTLP's and Jaeger's list of keys and values. */
function readAttributes(given: unknown): Fields {
  if (!isList(given)) return assertFields(given ?? {}, 'the attributes of a span');
  const attributes = {};
  for (const { key, value } of given.map(fieldsOf))
    setOwn(attributes, key === '' ? key : assertText(key, "an attribute's `key`"), readValue(value));
  return attributes;
}

function readValue(given: unknown): unknown {
  if (!isRecord(given)) return given;
  const [kind = '', value] = Object.entries(given).find(([, held]) => held !== null) ?? [];
  if (/^(int|double)/.test(kind)) return Number(value);
  if (kind.startsWith('array')) return listOf(fieldsOf(value).values).map(readValue);
  return kind.startsWith('kvlist') ? readAttributes(fieldsOf(value).values) : value;
}
