import { checkPaired, type ComparisonOptions, type PairedAssertion } from '../src/evals/paired.ts';
import { defineMatcher } from './bridge.ts';

export interface ToBeBetterThan<_R, T> {
  /** Runs both agents on the cases until a paired test tells a candidate that is better by `margin` from an equal one. */
  toBeBetterThan: PairedAssertion<T>;
}

export const toBeBetterThan = defineMatcher('toBeBetterThan', async function (candidate, reference, options) {
  return checkPaired('toBeBetterThan', { candidate, reference }, options as ComparisonOptions | undefined, this.signal);
});
