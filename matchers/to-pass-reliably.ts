import { UsageError } from '../src/errors/errors.ts';
import { assertFunction } from '../src/errors/options.ts';
import type { Harness } from '../src/harness/harness.ts';
import { checkReliability, type ReliabilityOptions } from '../src/harness/trials/reliability.ts';
import type { Runnable } from '../src/harness/trials/series.ts';
import { preview } from '../src/redact/preview.ts';
import type { ToolsByName } from '../src/runtime/tool-set.ts';
import { isTrace, type Trace } from '../src/trace/trace.ts';
import { isRecord } from '../src/util/values.ts';
import { defineMatcher } from './bridge.ts';

type InputOf<Agent> = Agent extends Harness<infer Input> ? Input : unknown;
type RunOf<Agent> = Agent extends { run(input: never): Promise<infer Run extends Trace> } ? Run : Trace;

export interface ToPassReliably<_R, T> {
  /** Runs the agent until a sequential test accepts `rate` against `unacceptable`, or rejects it. Await it. */
  toPassReliably<Tools extends ToolsByName<Tools>>(
    input: InputOf<T>,
    check: (run: RunOf<T>) => boolean | void | PromiseLike<boolean | void>,
    options?: ReliabilityOptions<Tools>,
  ): Promise<void>;
}

export const toPassReliably = defineMatcher('toPassReliably', async function (received, input, check, options) {
  const agent = asAgent(received);
  assertFunction(check, 'The check');
  const setup = { agent, input, check: check as (run: Trace) => unknown };
  return checkReliability(setup, options as ReliabilityOptions | undefined, this.signal);
});

function asAgent(value: unknown): Runnable {
  if (isRecord(value) && typeof value.tryRun === 'function') return value as unknown as Runnable;
  const stranger = [value].flat().some(isTrace)
    ? 'what it ran. For a list of traces, use toPassAtRate'
    : preview(value, 60);
  throw new UsageError(`Expected an agent made by \`harness\`, but received ${stranger}.`);
}
