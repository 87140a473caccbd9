import { preview } from '../redact/preview.ts';
import { didYouMean } from '../util/near-miss.ts';
import { isRecord, kindOf } from '../util/values.ts';
import { UsageError } from './errors.ts';

/** Refuses options that are not an object, or that have a key outside `known`. `undefined` is no options. */
export function assertOptions(options: unknown, known: readonly string[], owner: string): void {
  if (options === undefined) return;
  if (!isRecord(options) || kindOf(options) !== 'Object') {
    throw new UsageError(`${owner} takes an object with ${known.join(', ')}, but received ${preview(options)}.`);
  }
  for (const key of Object.keys(options)) {
    if (known.includes(key)) continue;
    throw new UsageError(`${owner} has no option "${key}".${didYouMean(key, known)} It takes: ${known.join(', ')}.`);
  }
}

/** A number from 0 up, `Infinity` included. */
export function assertAmount(value: unknown, what: string): asserts value is number {
  if (typeof value === 'number' && value >= 0) return;
  throw new UsageError(`${what} must be a number, 0 or more, but is ${preview(value)}.`);
}

export function assertInteger(value: unknown, what: string, least = 0): asserts value is number {
  if (Number.isInteger(value) && (value as number) >= least) return;
  throw new UsageError(`${what} must be a whole number, ${least} or more, but is ${preview(value)}.`);
}

export function assertOneOf<const Choice>(
  value: unknown,
  choices: readonly Choice[],
  what: string,
): asserts value is Choice {
  if (choices.includes(value as Choice)) return;
  const listed = choices.map((choice) => preview(choice)).join(', ');
  throw new UsageError(`${what} must be one of ${listed}, but is ${preview(value)}.`);
}

export function assertFunction(value: unknown, what: string): void {
  if (typeof value !== 'function') throw new UsageError(`${what} must be a function, but is ${preview(value)}.`);
}

/** Whether an environment variable is switched on. */
export function isSet(name: string): boolean {
  return !['', '0', 'false'].includes(process.env[name]?.toLowerCase() ?? '');
}
