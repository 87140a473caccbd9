import { checkNoErrors } from '../src/check/every-call.ts';
import { asTrace } from '../src/check/receiver.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveNoToolErrors<R> {
  /** No call failed or was invalid. */
  toHaveNoToolErrors(): R;
}

export const toHaveNoToolErrors = defineMatcher('toHaveNoToolErrors', (received) => checkNoErrors(asTrace(received)));
