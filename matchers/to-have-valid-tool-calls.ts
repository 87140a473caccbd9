import { asTrace } from '../src/check/receiver.ts';
import { checkValidCalls } from '../src/check/valid-calls.ts';
import { requireOptions } from '../src/trace/options.ts';
import { matcher } from './bridge.ts';

export interface ToHaveValidToolCalls<R> {
  /** The model's arguments fit each tool's JSON Schema or Standard Schema. `schemas` gives those that the trace lacks. */
  toHaveValidToolCalls(options?: { schemas?: Readonly<Record<string, unknown>> }): R;
}

export const toHaveValidToolCalls = matcher((received, options) => {
  const trace = asTrace(received);
  requireOptions(options, ['schemas'], 'toHaveValidToolCalls');
  return checkValidCalls(trace, (options as { schemas?: Record<string, unknown> } | undefined)?.schemas);
});
