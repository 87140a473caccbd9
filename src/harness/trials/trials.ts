import { CannotTellError, isCannotTell } from '../../errors/errors.ts';
import { assertInteger } from '../../errors/options.ts';
import type { Trace } from '../../trace/trace.ts';
import { isRecord } from '../../util/values.ts';
import { assertTrialOptions, type Runnable, type TrialOptions, TrialSeries } from './series.ts';

/** Gives the traces in the order of their trials. If it rejects, the error has the finished ones as `.traces`. */
export async function runTrials(
  agent: Runnable,
  input: unknown,
  count: number,
  options: TrialOptions = {},
): Promise<Trace[]> {
  assertInteger(count, 'The number of trials', 1);
  assertTrialOptions(options, [], 'trials');
  const series = new TrialSeries(agent, input, count, options);
  const traces: Trace[] = [];
  const failures: unknown[] = [];
  let next = 0;

  // After a failure the runs under way are left to finish: they are paid for, and may be half recorded.
  const work = async (): Promise<void> => {
    try {
      while (next < count && failures.length === 0) {
        const place = next++;
        traces[place] = await series.run(place);
      }
    } catch (error) {
      failures.push(error);
    }
  };
  await series.during(() => Promise.all(Array.from({ length: Math.min(series.concurrency, count) }, work)));
  if (failures.length === 0) return traces;

  const finished = traces.filter(Boolean);
  const [failure] = failures;
  const error = isCannotTell(failure)
    ? new CannotTellError(`${failure.reason}\n${finished.length} of ${count} trials had finished.`)
    : failure;
  if (isRecord(error)) Reflect.defineProperty(error, 'traces', { value: finished, configurable: true });
  throw error;
}
