import { matcher } from './bridge.ts';

export interface ToRaiseNoAlerts<R> {}

export const toRaiseNoAlerts = matcher((): never => {
  throw new Error('Not built yet');
});
