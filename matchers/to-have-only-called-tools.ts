import { checkOnlyCalled } from '../src/check/every-call.ts';
import { despiteDoubts } from '../src/check/doubt.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveOnlyCalledTools<R, Tools> {
  /** Every call matches one of the patterns. */
  toHaveOnlyCalledTools(patterns: readonly CallPattern<Tools>[]): R;
}

export const toHaveOnlyCalledTools = defineMatcher('toHaveOnlyCalledTools', (received, patterns) => {
  const trace = asTrace(received);
  assertPatterns(patterns, 0);
  return despiteDoubts(trace, (run) => checkOnlyCalled(run, patterns));
});
