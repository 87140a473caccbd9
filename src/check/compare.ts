import { types } from 'node:util';
import { UsageError } from '../errors/errors.ts';
import { assertOptions } from '../errors/options.ts';
import { preview, SHOW } from '../redact/preview.ts';
import { snapshot } from '../trace/snapshot.ts';
import {
  canonical,
  findUnknown,
  isAsymmetric,
  isList,
  isPlain,
  isRecord,
  isThenable,
  isUnknown,
  kindOf,
  type Unknown,
} from '../util/values.ts';
import { ask, isFailedAssertion } from './answer.ts';
import { assertNoSurplus } from './arity.ts';
import { maximumMatching, UNMATCHED } from './matching.ts';

/** Anything like `expect.any(String)`. */
export interface AsymmetricMatcher {
  asymmetricMatch(actual: unknown): boolean;
}

/** Arguments with no other keys. Made by `exact`. */
export interface Exact<Args = unknown> extends AsymmetricMatcher {
  readonly '~exact': { readonly args: Args; readonly defaults: object | undefined };
}

/** One place where a value is not as expected. */
export interface Difference {
  path: readonly (string | number)[];
  expected: unknown;
  received: unknown;
}

/** Whether a value matches, or the unknown part that decides it. */
export type Comparison = boolean | Unknown;

/** Where a comparison stands, when the differences are wanted. */
interface Trail {
  path: Difference['path'];
  found: Difference[];
}

/** Forbids other keys, at every depth. A key with its value in `defaults` may be present or absent. */
export function exact<const Args>(args: Args, options?: { defaults?: object }): Exact<Args> {
  assertNoSurplus(arguments, 2, 'exact');
  assertOptions(options, ['defaults'], 'exact');
  if (args === undefined) throw new UsageError('exact needs the expected arguments, but received undefined.');
  if (options?.defaults !== undefined && !isRecord(options.defaults)) {
    throw new UsageError(`exact's defaults must be an object, but is ${preview(options.defaults)}.`);
  }
  const made = {
    '~exact': { args, defaults: options?.defaults },
    asymmetricMatch: (actual: unknown): boolean => compare(made, actual) === true,
    [SHOW]: () => `exact(${preview(args)})`,
  };
  return made;
}

export function isExact(value: object): value is Exact {
  return '~exact' in value;
}

/** The object whose fields a pattern compares one by one, if it is one. */
export function fieldsIn(value: unknown): Record<string, unknown> | undefined {
  if (typeof value !== 'object' || value === null) return undefined;
  if (isAsymmetric(value)) {
    return isExact(value) && !value['~exact'].defaults ? fieldsIn(value['~exact'].args) : undefined;
  }
  const hasFields = Array.isArray(value) || (kindOf(value) === 'Object' && !('toJSON' in value));
  return hasFields ? (value as Record<string, unknown>) : undefined;
}

/** Objects match partially, arrays by position and length, a RegExp tests a string, and a function is a predicate. */
export function compare(expected: unknown, actual: unknown, strict = false, trail?: Trail): Comparison {
  if (expected === actual) return true;
  if (isUnknown(actual)) return actual;
  if (typeof expected === 'function') {
    return compareBy(() => accepts(expected as Predicate, actual), expected, actual, trail);
  }
  if (typeof expected !== 'object' || expected === null) {
    return Object.is(expected, actual) || differ(expected, actual, trail);
  }
  if (isList(expected)) return compareLists(expected, actual, strict, trail);
  // First, since nothing indexes these, and so each is tried on every call.
  if (typeof actual === 'string' && types.isRegExp(expected))
    return actual.search(expected) !== -1 || differ(expected, actual, trail);
  if (isAsymmetric(expected)) return compareMatcher(expected as AsymmetricMatcher, actual, trail);
  if (isPlain(expected)) return compareFields(expected, actual, strict, trail);
  return compareOther(expected, actual, strict, trail);
}

export function differences(expected: unknown, actual: unknown, path: Difference['path'] = []): Difference[] {
  const found: Difference[] = [];
  compare(expected, actual, false, { path, found });
  return found;
}

/** Three-valued "and": a plain mismatch settles it, whatever is unknown. */
export function both(a: Comparison, b: Comparison): Comparison {
  return a === true || b === false ? b : a;
}

type Predicate = (actual: unknown) => unknown;

/** A failed assertion means "no match". A crash is thrown on, or else `.not` and a ban would pass by it. */
function accepts(predicate: Predicate, actual: unknown): boolean {
  const answer = ask('A predicate in a pattern', () => predicate(actual));
  if (answer.how === 'threw' && !isFailedAssertion(answer.error)) throw answer.error;
  return answer.pass;
}

function compareBy(test: () => boolean, expected: unknown, actual: unknown, trail: Trail | undefined): Comparison {
  const lacking = findUnknown(actual);
  if (lacking) return lacking;
  try {
    if (test()) return true;
  } catch (error) {
    // Listing every difference shows a predicate values that the verdict never did, and must not lose the message.
    if (!trail) throw error;
  }
  return differ(expected, actual, trail);
}

function differ(expected: unknown, received: unknown, trail: Trail | undefined): false {
  trail?.found.push({ path: trail.path, expected, received });
  return false;
}

const into = (trail: Trail | undefined, key: string | number): Trail | undefined =>
  trail && { path: [...trail.path, key], found: trail.found };

function compareMatcher(matcher: AsymmetricMatcher, actual: unknown, trail: Trail | undefined): Comparison {
  if (!isExact(matcher)) return compareBy(() => isMatchFor(matcher, actual), matcher, actual, trail);
  const { args, defaults } = matcher['~exact'];
  if (!defaults || !isRecord(args) || !isRecord(actual)) return compare(args, actual, true, trail);
  return compare({ ...defaults, ...args }, { ...defaults, ...actual }, true, trail);
}

function isMatchFor(matcher: AsymmetricMatcher, actual: unknown): boolean {
  const answer: unknown =
    'asymmetricMatch' in matcher ? matcher.asymmetricMatch(actual) : matchesOnBun(matcher, actual);
  if (isThenable(answer)) throw new UsageError('An asymmetric matcher in a pattern must not be async.');
  return Boolean(answer);
}

/** Only bun:test's own `expect` can apply its matchers. */
function matchesOnBun(matcher: unknown, actual: unknown): boolean {
  const { expect } = process.getBuiltinModule('bun:test') as {
    expect(this: void, actual: unknown): { toEqual(expected: unknown): void };
  };
  try {
    expect(actual).toEqual(matcher);
    return true;
  } catch {
    return false;
  }
}

function compareLists(expected: readonly unknown[], actual: unknown, strict: boolean, trail?: Trail): Comparison {
  if (!isList(actual) || actual.length !== expected.length) return differ(expected, actual, trail);
  let result: Comparison = true;
  for (let index = 0; index < expected.length && (result || trail); index++) {
    result = both(result, compare(expected[index], actual[index], strict, into(trail, index)));
  }
  return result;
}

function compareFields(expected: object, actual: unknown, strict: boolean, trail?: Trail): Comparison {
  if (!isRecord(actual) || kindOf(actual) !== 'Object') return differ(expected, actual, trail);
  let result: Comparison = true;
  for (const key in expected) {
    const wanted = (expected as Record<string, unknown>)[key];
    const found = actual[key];
    if (wanted === found) continue;
    const received = Object.hasOwn(actual, key) ? found : undefined;
    result = both(result, compare(wanted, received, strict, into(trail, key)));
    if (!result && !trail) return false;
  }
  if (!strict) return result;
  for (const key in actual) {
    if (actual[key] === undefined || Object.hasOwn(expected, key)) continue;
    result = differ(undefined, actual[key], into(trail, key));
  }
  return result;
}

function compareOther(expected: object, actual: unknown, strict: boolean, trail?: Trail): Comparison {
  const kind = kindOf(expected);
  if (kind === 'Promise') throw new UsageError('A pattern holds a promise. Did you forget `await`?');
  if (kind === 'Object' && !('toJSON' in expected)) return compareFields(expected, actual, strict, trail);
  if (!/^(Date|RegExp|Set|Map|Uint8Array)$/.test(kind)) return compare(snapshot(expected), actual, strict, trail);
  if (!isRecord(actual) || kindOf(actual) !== kind) return differ(expected, actual, trail);

  const isEqual = canonical(expected) === canonical(actual);
  if (isEqual || (kind !== 'Set' && kind !== 'Map')) return isEqual || differ(expected, actual, trail);
  const [wanted, received] = [[...(expected as Set<unknown>)], [...(actual as unknown as Set<unknown>)]];
  return findUnknown(received) ?? (haveSameMembers(wanted, received) || differ(expected, actual, trail));
}

/** For members that hold matchers, which text cannot compare. */
function haveSameMembers(wanted: unknown[], received: unknown[]): boolean {
  if (wanted.length !== received.length) return false;
  const all = received.map((_, index) => index);
  const fits = (member: number, other: number): boolean => compare(wanted[member], received[other], true) === true;
  return !maximumMatching(
    wanted.map(() => all),
    received.length,
    fits,
  ).includes(UNMATCHED);
}
