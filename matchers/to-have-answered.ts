import { checkAnswered } from '../src/check/answered.ts';
import { asTrace } from '../src/check/receiver.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveAnswered<R> {
  /** `run.text` is this text, matches this RegExp, predicate or JSON pattern, or fits this Standard Schema. */
  toHaveAnswered(expected: string | number | boolean | RegExp | ((text: string) => boolean | void) | object): R;
}

export const toHaveAnswered = defineMatcher('toHaveAnswered', (received, expected) =>
  checkAnswered(asTrace(received), expected),
);
