import { checkNoRepeats } from '../src/check/every-call.ts';
import { despiteDoubts } from '../src/check/doubt.ts';
import { assertPatterns } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import type { CallPattern } from '../src/check/typed.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveNoRepeatedToolCalls<R, Tools> {
  /** No call repeats the name and arguments of an earlier one, but for those in `except`. */
  toHaveNoRepeatedToolCalls(options?: { except?: readonly CallPattern<Tools>[] }): R;
}

export const toHaveNoRepeatedToolCalls = defineMatcher('toHaveNoRepeatedToolCalls', (received, options) => {
  const trace = asTrace(received);
  assertOptions(options, ['except'], 'toHaveNoRepeatedToolCalls');
  const { except = [] } = (options ?? {}) as { except?: unknown };
  assertPatterns(except, 0);
  return despiteDoubts(trace, (run) => checkNoRepeats(run, except));
});
