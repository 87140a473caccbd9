import type { Trace } from '../trace/trace.ts';
import type { HarnessOptions } from './options.ts';

export interface TrialOptions extends HarnessOptions {}

export function runTrials(
  agent: { tryRun(input: unknown, overrides?: HarnessOptions): Promise<Trace> },
  input: unknown,
  count: number,
  options?: TrialOptions,
): Promise<Trace[]> {
  return Promise.all(
    Array.from({ length: count }, (_, index) => agent.tryRun(input, { ...options, trial: index + 1 })),
  );
}
