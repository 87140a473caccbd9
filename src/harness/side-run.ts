import { openRecording } from '../doubles/recording/index.ts';
import { Run } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import { execute } from './execute.ts';
import { everySideRun } from './hooks.ts';
import type { HarnessOptions } from './options.ts';
import { conclude } from './session.ts';

interface SideRun extends Pick<HarnessOptions, 'recording' | 'trial' | 'prices'> {
  /** Names its recording. */
  input: unknown;
}

/** Gives a simulated user or a judge a run of its own: recorded, replayed and capped, but not the agent's. */
export async function sideRun(work: () => unknown, { input, recording, trial = 1, prices }: SideRun): Promise<Trace> {
  const run = new Run({ prices });
  const recorded = recording ? openRecording(recording, { input, trial }) : undefined;
  recorded?.attach(run);
  const listeners = [...everySideRun()].map((hook) => hook(run));

  const outcome = conclude(run, await execute(run, work), recorded);
  for (const listener of listeners) if (listener) await listener(outcome.trace);
  if ('error' in outcome) throw outcome.error;
  return outcome.trace;
}
