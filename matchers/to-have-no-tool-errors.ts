import { checkNoErrors } from '../src/check/every-call.ts';
import { asTrace } from '../src/check/receiver.ts';
import { matcher } from './bridge.ts';

export interface ToHaveNoToolErrors<R> {
  /** No call failed or was invalid. */
  toHaveNoToolErrors(): R;
}

export const toHaveNoToolErrors = matcher((received) => checkNoErrors(asTrace(received)));
