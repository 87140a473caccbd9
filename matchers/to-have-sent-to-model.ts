import { isRegExp } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { checkSent } from '../src/check/sent.ts';
import { UsageError } from '../src/errors/errors.ts';
import { assertOneOf, assertOptions } from '../src/errors/options.ts';
import { preview } from '../src/redact/preview.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveSentToModel<R> {
  /** Some request to a provider held this text, or a match of this RegExp. An image or a PDF file leaves a doubt, unless it is ignored. */
  toHaveSentToModel(text: string | RegExp, options?: { ignoreAttachments?: boolean | undefined }): R;
}

export const toHaveSentToModel = defineMatcher('toHaveSentToModel', (received, text, options) => {
  const trace = asTrace(received);
  if ((typeof text !== 'string' || text === '') && !isRegExp(text)) {
    throw new UsageError(`toHaveSentToModel takes text that is not empty, or a RegExp, but got ${preview(text)}.`);
  }
  assertOptions(options, ['ignoreAttachments'], 'toHaveSentToModel');
  const { ignoreAttachments = false } = (options ?? {}) as { ignoreAttachments?: boolean };
  assertOneOf(ignoreAttachments, [true, false], 'ignoreAttachments');
  return checkSent(trace, text, ignoreAttachments);
});
