import { asTrace } from '../src/check/receiver.ts';
import { checkValidCalls } from '../src/check/valid-calls.ts';
import { assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveValidToolCalls<R> {
  /** The model's arguments fit each tool's JSON Schema or Standard Schema. `schemas` gives those that the trace lacks. */
  toHaveValidToolCalls(options?: { schemas?: Readonly<Record<string, unknown>> }): R;
}

export const toHaveValidToolCalls = defineMatcher('toHaveValidToolCalls', (received, options) => {
  const trace = asTrace(received);
  assertOptions(options, ['schemas'], 'toHaveValidToolCalls');
  return checkValidCalls(trace, (options as { schemas?: Record<string, unknown> } | undefined)?.schemas);
});
