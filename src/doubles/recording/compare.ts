import { REDACTED } from '../../redact/credentials.ts';
import { Redactor } from '../../redact/redactor.ts';
import { isList, isRecord } from '../../util/values.ts';
import { embeddedJson } from './embedded-json.ts';

type Path = (string | number)[];

export interface Difference {
  path: Path;
  recorded: unknown;
  actual: unknown;
}

/** Called with each difference; the comparison goes on while it returns true. */
type Report = (difference: Difference) => boolean;

/** LangChain tells the model of an error with its stack, which differs by machine and by what was awaited. */
const STACK_FRAME = /\n {4}at .*(?::\d+:\d+|<anonymous>|index \d+)\)?$/gm;

/** Whether a request is the recorded one, whatever its key order and whatever credentials it carries. */
export function matches(recorded: unknown, actual: unknown): boolean {
  return walk(recorded, actual, [], () => false);
}

export function differences(recorded: unknown, actual: unknown, limit: number): Difference[] {
  const found: Difference[] = [];
  walk(recorded, actual, [], (difference) => found.push(difference) < limit);
  return found;
}

function walk(recorded: unknown, actual: unknown, path: Path, report: Report): boolean {
  if (recorded === actual) return true;
  if (isList(recorded) && isList(actual)) {
    for (let index = 0; index < recorded.length || index < actual.length; index++) {
      if (!into(index, recorded[index], actual[index], path, report)) return false;
    }
    return true;
  }
  if (isRecord(recorded) && isRecord(actual)) {
    for (const key in recorded) if (!into(key, recorded[key], actual[key], path, report)) return false;
    for (const key in actual) {
      if (!Object.hasOwn(recorded, key) && !into(key, undefined, actual[key], path, report)) return false;
    }
    return true;
  }
  if (typeof recorded === 'string' && typeof actual === 'string') {
    const [before, after] = [embeddedJson(recorded), embeddedJson(actual)];
    if (before && after && longNumbers(recorded) === longNumbers(actual)) return walk(before, after, path, report);
    const [was, is] = [recorded.replace(STACK_FRAME, ''), actual.replace(STACK_FRAME, '')];
    if (was === is || (was.includes(REDACTED) && matchesRedacted(was, is))) return true;
  }
  if (recorded === REDACTED && typeof actual === 'number') return true;
  return report({ path: [...path], recorded, actual });
}

function into(key: string | number, recorded: unknown, actual: unknown, path: Path, report: Report): boolean {
  path.push(key);
  const goesOn = walk(recorded, actual, path, report);
  path.pop();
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

/** A replay has a dummy key, or none, where the recording had a real one: `[redacted]` stands for any one word. */
function matchesRedacted(recorded: string, actual: string): boolean {
  if (recorded === REDACTED || recorded === new Redactor().text(actual)) return true;
  const [first, ...rest] = recorded.split(REDACTED) as [string, ...string[]];
  if (!actual.startsWith(first)) return false;

  let at = first.length;
  return rest.every((part, index) => {
    const start = index === rest.length - 1 ? actual.length - part.length : actual.indexOf(part, at);
    const blank = actual.slice(at, start);
    const fits = start >= at && actual.startsWith(part, start) && !(actual[at - 1] === '"' ? /"/ : /\s/).test(blank);
    at = start + part.length;
    return fits;
  });
}
