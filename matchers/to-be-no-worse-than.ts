import { checkPaired, type ComparisonOptions, type PairedAssertion } from '../src/evals/paired.ts';
import { defineMatcher } from './bridge.ts';

export interface ToBeNoWorseThan<_R, T> {
  /** Runs both agents on the cases until a paired test tells an equal candidate from one that is worse by `margin`. */
  toBeNoWorseThan: PairedAssertion<T>;
}

export const toBeNoWorseThan = defineMatcher('toBeNoWorseThan', async function (candidate, reference, options) {
  return checkPaired(
    'toBeNoWorseThan',
    { candidate, reference },
    options as ComparisonOptions | undefined,
    this.signal,
  );
});
