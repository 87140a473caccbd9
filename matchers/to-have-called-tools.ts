import { despiteDoubts } from '../src/check/doubt.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkAnyOrder } from '../src/check/sequence/any-order.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { assertOneOf, assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveCalledTools<R, Tools> {
  /** Each pattern has a call of its own, in any order. `exact` allows no other call. */
  toHaveCalledTools(patterns: readonly CallPattern<Tools>[], options?: { exact?: boolean }): R;
}

export const toHaveCalledTools = defineMatcher('toHaveCalledTools', (received, patterns, options) => {
  const trace = asTrace(received);
  assertOptions(options, ['exact'], 'toHaveCalledTools');
  const { exact = false } = (options ?? {}) as { exact?: unknown };
  assertOneOf(exact, [true, false], 'exact');
  assertPatterns(patterns, exact ? 0 : 1);
  return despiteDoubts(trace, (run) => checkAnyOrder(run, patterns, exact));
});
