import { matcher } from './bridge.ts';

export interface ToPassAtRate<R, T> {}

export const toPassAtRate = matcher((): never => {
  throw new Error('Not built yet');
});
