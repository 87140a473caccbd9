import { checkCalled } from '../src/check/called.ts';
import { assertPattern } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { assertInteger } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveCalledToolTimes<R, Tools> {
  /** Exactly `times` calls match. */
  toHaveCalledToolTimes(name: CallPattern<Tools>, times: number): R;
}

export const toHaveCalledToolTimes = defineMatcher('toHaveCalledToolTimes', (received, pattern, times) => {
  const trace = asTrace(received);
  assertPattern(pattern);
  assertInteger(times, 'times');
  return checkCalled(trace, pattern, { min: times, max: times });
});
