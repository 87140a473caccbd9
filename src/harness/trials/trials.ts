import { assertInteger } from '../../errors/options.ts';
import type { Trace } from '../../trace/trace.ts';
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
  const series = new TrialSeries(count, options);
  return series.map(
    count,
    (place) => series.run({ agent, input }, place),
    (trace) => trace,
  );
}
