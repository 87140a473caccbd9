import { checkOnlyCalled } from '../src/check/every-call.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { matcher } from './bridge.ts';

export interface ToHaveOnlyCalledTools<R, Tools> {
  /** Every call matches one of the patterns. */
  toHaveOnlyCalledTools(patterns: readonly CallPattern<Tools>[]): R;
}

export const toHaveOnlyCalledTools = matcher((received, patterns) => {
  const trace = asTrace(received);
  assertPatterns(patterns, 0);
  return checkOnlyCalled(trace, patterns);
});
