import { type Aggregate, checkBudget } from '../src/check/budget.ts';
import { cost } from '../src/check/measures.ts';
import { asTraceOrList } from '../src/check/receiver.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToCostLessThan<R> {
  /** The run cost strictly less than this many dollars. On a list of traces, pass `of`. */
  toCostLessThan(usd: number, options?: { of?: Aggregate }): R;
}

export const toCostLessThan = defineMatcher('toCostLessThan', (received, usd, options) => {
  assertOptions(options, ['of'], 'toCostLessThan');
  return checkBudget(asTraceOrList(received), cost, usd, (options as { of?: unknown } | undefined)?.of);
});
