import { isRegExp } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkSent } from '../src/check/sent.ts';
import { UsageError } from '../src/errors/errors.ts';
import { preview } from '../src/redact/preview.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveSentToModel<R> {
  /** Some request to a provider held this text, or a match of this RegExp. */
  toHaveSentToModel(text: string | RegExp): R;
}

export const toHaveSentToModel = defineMatcher('toHaveSentToModel', (received, text) => {
  const trace = asTrace(received);
  if ((typeof text !== 'string' || text === '') && !isRegExp(text)) {
    throw new UsageError(`toHaveSentToModel takes text that is not empty, or a RegExp, but got ${preview(text)}.`);
  }
  return checkSent(trace, text);
});
