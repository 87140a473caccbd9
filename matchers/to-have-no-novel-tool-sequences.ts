import { matcher } from './bridge.ts';

export interface ToHaveNoNovelToolSequences<R> {}

export const toHaveNoNovelToolSequences = matcher((): never => {
  throw new Error('Not built yet');
});
