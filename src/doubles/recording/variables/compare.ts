import { embeddedJson } from '../../../redact/map-data.ts';
import { isList, isRecord, TAG } from '../../../util/values.ts';
import type { Bindings } from './bindings.ts';
import { bindUpToDifference, matchText } from './match-text.ts';
import { isCredential, oneLevelDown, readWholeValue, variablesIn } from './template.ts';

type Path = (string | number)[];

export interface Difference {
  path: Path;
  recorded: unknown;
  actual: unknown;
}

interface Comparison {
  bindings: Bindings;
  path: Path;
  /** Called with each difference; the comparison goes on while it returns true. Without it, the first one ends it. */
  report?: (difference: Difference) => boolean;
}

/** LangChain tells the model of an error with its stack, which differs by machine and by what was awaited. */
const STACK_FRAME = /\n {4}at .*(?::\d+:\d+|<anonymous>|index \d+)\)?$/gm;

export const SHOWN = 5;

/** The depth of a message or a tool in a request: `json.messages[0]`. */
const PART_DEPTH = 3;

/** Whether data is what was recorded, whatever its key order. If so, the recording's variables are bound to it. */
export function matches(recorded: unknown, actual: unknown, bindings: Bindings): boolean {
  const { mark } = bindings;
  if (walk(recorded, actual, { bindings, path: [] })) return true;
  bindings.rollBack(mark);
  return false;
}

/** The recorded side of each is filled in, for a message. It leaves the bindings as they were. */
export function differences(recorded: unknown, actual: unknown, bindings: Bindings, limit: number): Difference[] {
  const { mark } = bindings;
  const found: Difference[] = [];
  // A preview shows little of an object, and there may be very many of these.
  const show = (value: unknown): unknown =>
    found.length < SHOWN || typeof value === 'string' ? bindings.show(value) : value;
  const report = (it: Difference): boolean => found.push({ ...it, recorded: show(it.recorded) }) < limit;
  walk(recorded, actual, { bindings, path: [], report });
  bindings.rollBack(mark);
  return found;
}

function walk(recorded: unknown, actual: unknown, comparison: Comparison): boolean {
  const { bindings, path, report } = comparison;
  if (typeof recorded === 'string') {
    if (fitsTemplate(recorded, actual, bindings)) return true;
    if (typeof actual === 'string') {
      const [before, after] = [embeddedJson(oneLevelDown(recorded)), embeddedJson(actual)];
      if (before && after && longNumbers(recorded) === longNumbers(actual)) return walk(before, after, comparison);
      const [was, is] = [recorded.replace(STACK_FRAME, ''), actual.replace(STACK_FRAME, '')];
      if ((was !== recorded || is !== actual) && matchText(was, is, bindings)) return true;
      if (report) bindUpToDifference(recorded, actual, bindings);
    }
  } else if (isList(recorded) && isList(actual)) {
    if (recorded.length !== actual.length && !report) return false;
    for (let index = 0; index < recorded.length || index < actual.length; index++) {
      if (!into(index, recorded[index], actual[index], comparison)) return false;
    }
    return true;
  } else if (isRecord(recorded) && isRecord(actual)) {
    const [was, is] = [bytesOf(recorded), bytesOf(actual)];
    if (was === undefined || is === undefined) return walkFields(recorded, actual, comparison);
    return was === is || walk(was, is, comparison);
  } else if (recorded === actual) {
    return true;
  }
  return report?.({ path: [...path], recorded, actual }) ?? false;
}

/** Stored bytes as text, since they may hold variables. */
function bytesOf({ [TAG]: kind, value }: Record<string, unknown>): string | undefined {
  return kind === 'Uint8Array' ? Buffer.from(String(value), 'base64').toString('latin1') : undefined;
}

function fitsTemplate(recorded: string, actual: unknown, bindings: Bindings): boolean {
  if (!recorded.includes('{{')) return recorded === actual;
  const whole = readWholeValue(recorded);
  if (whole?.kind === 'masked') {
    return actual !== undefined && bindings.bind(whole, typeof actual === 'string' ? actual : JSON.stringify(actual));
  }
  if (typeof actual !== 'string' && typeof actual !== 'number') return false;
  if (whole) return matchText(recorded.replace('=', ''), String(actual), bindings);
  if (typeof actual === 'string') return matchText(recorded, actual, bindings);
  // An earlier version saved a number that is a credential as it did a string.
  const [first] = variablesIn(recorded);
  return first?.start === 0 && first.end === recorded.length && isCredential(first.kind);
}

function walkFields(
  recorded: Record<string, unknown>,
  actual: Record<string, unknown>,
  comparison: Comparison,
): boolean {
  const own = (record: Record<string, unknown>, key: string): unknown =>
    Object.hasOwn(record, key) ? record[key] : undefined;
  const left = new Set(Object.keys(actual).filter((key) => key.includes('{{') || !Object.hasOwn(recorded, key)));
  const actualKey = (template: string): string => {
    for (const key of left) if (matchText(template, key, comparison.bindings) && left.delete(key)) return key;
    return comparison.bindings.show(template);
  };
  for (const template of Object.keys(recorded)) {
    const key = template.includes('{{') ? actualKey(template) : template;
    if (!into(key, recorded[template], own(actual, key), comparison)) return false;
  }
  // Versions 1 and 2 kept no headers of a request.
  if (comparison.path.length === 0 && 'url' in recorded) left.delete('headers');
  for (const key of left) if (!into(key, undefined, actual[key], comparison)) return false;
  return true;
}

function into(key: string | number, recorded: unknown, actual: unknown, comparison: Comparison): boolean {
  const { bindings, path, report } = comparison;
  // The AI SDK repeats this header, which holds its version, in the body of a request to AI Gateway.
  if (key === 'user-agent' && path.join() === 'json,headers') return true;
  // Both sides keep one copy of each message, so a request costs only what is new in it.
  const isPart = path.length < PART_DEPTH && isRecord(recorded) && isRecord(actual);
  if (isPart && bindings.hasMatched(recorded, actual)) return true;
  path.push(key);
  const goesOn = walk(recorded, actual, comparison);
  path.pop();
  if (isPart && goesOn && !report) bindings.noteMatch(recorded, actual);
  return goesOn;
}

/** Parsing rounds these, which could make two ids one. */
function longNumbers(json: string): string {
  const numbers = json.match(/(?<=[:,[]\s{0,40}-?)\d{16,}(?=\s*[,\]}])/g) ?? [];
  return numbers
    .map((digits) => (Number.isSafeInteger(Number(digits)) ? '' : digits))
    .sort()
    .join('');
}
