import { matcher } from './bridge.ts';

export interface ToPassReliably<R, T> {}

export const toPassReliably = matcher((): never => {
  throw new Error('Not built yet');
});
