import { type Aggregate, checkBudget } from '../src/check/budget.ts';
import { steps } from '../src/check/measures.ts';
import { asTraceOrList } from '../src/check/receiver.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToTakeFewerStepsThan<R> {
  /** The run made strictly fewer model calls. On a list of traces, pass `of`. */
  toTakeFewerStepsThan(limit: number, options?: { of?: Aggregate }): R;
}

export const toTakeFewerStepsThan = defineMatcher('toTakeFewerStepsThan', (received, limit, options) => {
  assertOptions(options, ['of'], 'toTakeFewerStepsThan');
  return checkBudget(asTraceOrList(received), steps, limit, (options as { of?: unknown } | undefined)?.of);
});
