import { despiteDoubts } from '../src/check/doubt.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkInParallel } from '../src/check/sequence/in-parallel.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveCalledToolsInParallel<R, Tools> {
  /** Each pattern has a call of its own, and these came in one model reply or overlapped in time. */
  toHaveCalledToolsInParallel(patterns: readonly CallPattern<Tools>[]): R;
}

export const toHaveCalledToolsInParallel = defineMatcher('toHaveCalledToolsInParallel', (received, patterns) => {
  const trace = asTrace(received);
  assertPatterns(patterns, 2);
  return despiteDoubts(trace, (run) => checkInParallel(run, patterns));
});
