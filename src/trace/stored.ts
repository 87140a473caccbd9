import { isList, isUnknown, kindOf, mapValues, TAG } from '../util/values.ts';
import { finalAnswer } from './final-answer.ts';
import { toJsonSchema } from './schema.ts';
import { snapshot } from './snapshot.ts';
import type { Trace } from './trace.ts';

/** Freezes a trace, and lets `JSON.stringify` save it whole: dates, sets and BigInts included. */
export function seal<Sealed extends Trace>(trace: Sealed): Sealed {
  return Object.freeze(Object.defineProperty(trace, 'toJSON', { value: storeThis }));
}

function storeThis(this: Trace): Trace {
  return toStored(this);
}

/** The trace as JSON data, without `text` where that only repeats the output or a message. */
export function toStored(trace: Trace): Trace {
  const tools = trace.tools.map((tool) => ({ ...tool, inputSchema: toJsonSchema(tool.inputSchema) }));
  const stored = mapUserValues({ ...trace, tools, output: snapshot(trace.output) }, encode);
  if (trace.text === impliedText(trace)) Reflect.deleteProperty(stored, 'text');
  return stored;
}

/** The reverse of `toStored`. */
export function fromStored(stored: Trace): Trace {
  const trace = mapUserValues(stored, decode);
  return seal({ ...trace, text: stored.text === undefined ? impliedText(trace) : stored.text });
}

/** What `text` is where it is not stored. A log holds placeholders for what it withheld. */
function impliedText(trace: Trace): string | null {
  const isWithheld = trace.source !== 'imported' && trace.gaps.some(({ missing }) => missing === 'content');
  return isWithheld && typeof trace.output !== 'string' ? null : finalAnswer(trace);
}

function mapUserValues(trace: Trace, change: (value: unknown) => unknown): Trace {
  return {
    ...trace,
    input: change(trace.input),
    output: change(trace.output),
    metadata: mapValues(trace.metadata, change),
    toolCalls: trace.toolCalls.map((call) => ({
      ...call,
      args: change(call.args),
      result: change(call.result),
      ...(call.requestedArgs !== undefined && { requestedArgs: change(call.requestedArgs) }),
    })),
  };
}

const tagged = (kind: string, value?: unknown): object => ({ [TAG]: kind, value });

/** A snapshot as JSON data: what JSON lacks becomes `{ $tracespec: kind, value }`. */
export function encode(value: unknown): unknown {
  if (typeof value === 'bigint') return tagged('BigInt', String(value));
  if (typeof value === 'number' && !Number.isFinite(value)) return tagged('Number', String(value));
  if (typeof value !== 'object' || value === null || isUnknown(value)) return value;
  if (isList(value)) return value.map((item) => (item === undefined ? tagged('undefined') : encode(item)));

  const kind = kindOf(value);
  if (kind === 'Date') return tagged(kind, (value as Date).toJSON());
  if (kind === 'RegExp') return tagged(kind, [(value as RegExp).source, (value as RegExp).flags]);
  if (kind === 'Set' || kind === 'Map') return tagged(kind, encode([...(value as Set<unknown>)]));
  if (kind === 'Uint8Array') return tagged(kind, Buffer.from(value as Uint8Array).toString('base64'));
  return TAG in value ? tagged('Object', encode(Object.entries(value))) : mapValues(value, encode);
}

/** The report's page has no `Buffer`, and `Uint8Array.from` would first make a list of every byte. */
function bytesFrom(text: string): Uint8Array {
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

/** The reverse of `encode`. */
export function decode(stored: unknown): unknown {
  if (typeof stored !== 'object' || stored === null) return stored;
  if (isList(stored)) return stored.map(decode);

  const { [TAG]: kind, value } = stored as Record<string, unknown>;
  switch (kind) {
    case 'undefined':
      return undefined;
    case 'BigInt':
      return BigInt(value as string);
    case 'Number':
      return Number(value);
    case 'Date':
      return new Date((value as string | null) ?? NaN);
    case 'RegExp':
      return new RegExp(...(value as [string, string]));
    case 'Set':
      return new Set(decode(value) as unknown[]);
    case 'Map':
      return new Map(decode(value) as [unknown, unknown][]);
    case 'Uint8Array':
      return bytesFrom(atob(value as string));
    case 'Object':
      return Object.fromEntries(decode(value) as [string, unknown][]);
    default:
      return kindOf(stored) === 'Object' ? mapValues(stored, decode) : stored;
  }
}
