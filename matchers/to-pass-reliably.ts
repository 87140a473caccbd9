import { assertFunction } from '../src/errors/options.ts';
import type { InputOf, RunOf } from '../src/harness/harness.ts';
import { checkReliability, type ReliabilityOptions } from '../src/harness/trials/reliability.ts';
import { assertAgent } from '../src/harness/trials/series.ts';
import type { ToolsByName } from '../src/runtime/tool-set.ts';
import type { Trace } from '../src/trace/trace.ts';
import { defineMatcher } from './bridge.ts';

export interface ToPassReliably<_R, T> {
  /** Runs the agent until a sequential test accepts `rate` against `unacceptable`, or rejects it. Await it. */
  toPassReliably<Tools extends ToolsByName<Tools>>(
    input: InputOf<T>,
    check: (run: RunOf<T>) => boolean | void | PromiseLike<boolean | void>,
    options?: ReliabilityOptions<Tools>,
  ): Promise<void>;
}

export const toPassReliably = defineMatcher('toPassReliably', async function (received, input, check, options) {
  assertAgent(received);
  assertFunction(check, 'The check');
  const setup = { agent: received, input, check: check as (run: Trace) => unknown };
  return checkReliability(setup, options as ReliabilityOptions | undefined, this.signal);
});
