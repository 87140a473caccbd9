import { type AlertName, ALERTS, checkNoAlerts } from '../src/check/alerts.ts';
import { asTraces } from '../src/check/receiver.ts';
import { assertOneOf, assertOptions } from '../src/errors/options.ts';
import { defineMatcher } from './bridge.ts';

export interface ToRaiseNoAlerts<R> {
  /** These runs would fire none of the production alerts: error rate, latency, write spikes and broken rules. */
  toRaiseNoAlerts(options?: { except?: readonly AlertName[] }): R;
}

export const toRaiseNoAlerts = defineMatcher('toRaiseNoAlerts', (received, options) => {
  assertOptions(options, ['except'], 'toRaiseNoAlerts');
  const except = [(options as { except?: AlertName[] } | undefined)?.except ?? []].flat();
  for (const name of except) assertOneOf(name, Object.keys(ALERTS), 'Each name in except');
  return checkNoAlerts(asTraces(received), except);
});
