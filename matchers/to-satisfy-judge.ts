import { matcher } from './bridge.ts';

export interface ToSatisfyJudge<R> {}

export const toSatisfyJudge = matcher((): never => {
  throw new Error('Not built yet');
});
