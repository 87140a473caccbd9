import { type Absent, isAbsent } from '../src/check/absent.ts';
import { checkHandoff } from '../src/check/handoff.ts';
import { isRegExp } from '../src/check/pattern.ts';
import { asTrace } from '../src/check/receiver.ts';
import { UsageError } from '../src/errors/errors.ts';
import { preview } from '../src/redact/preview.ts';
import { defineMatcher } from './bridge.ts';

export interface ToHaveHandedOffTo<R> {
  /** Control passed to that agent. */
  toHaveHandedOffTo(agent: string | RegExp | Absent): R;
}

export const toHaveHandedOffTo = defineMatcher('toHaveHandedOffTo', (received, agent) => {
  const trace = asTrace(received);
  if ((typeof agent !== 'string' || agent === '') && !isRegExp(agent) && !isAbsent(agent)) {
    throw new UsageError(`The agent must be a name or a RegExp, but is ${preview(agent)}.`);
  }
  return checkHandoff(trace, agent);
});
