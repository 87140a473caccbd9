import { despiteDoubts } from '../src/check/doubt.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkInOrder } from '../src/check/sequence/in-order.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveCalledToolsInOrder<R, Tools> {
  /** Each had finished when the next was requested. Other calls may come between. */
  toHaveCalledToolsInOrder(patterns: readonly CallPattern<Tools>[]): R;
}

export const toHaveCalledToolsInOrder = defineMatcher('toHaveCalledToolsInOrder', (received, patterns) => {
  const trace = asTrace(received);
  assertPatterns(patterns, 1);
  return despiteDoubts(trace, (run) => checkInOrder(run, patterns));
});
