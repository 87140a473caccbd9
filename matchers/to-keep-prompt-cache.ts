import { checkPromptCache } from '../src/check/prompt-cache.ts';
import { asTrace } from '../src/check/receiver.ts';
import { defineMatcher } from './bridge.ts';

export interface ToKeepPromptCache<R> {
  /** Each request of a dialogue starts with the one before, so that the provider's prompt cache can serve it. */
  toKeepPromptCache(): R;
}

export const toKeepPromptCache = defineMatcher('toKeepPromptCache', (received) => checkPromptCache(asTrace(received)));
