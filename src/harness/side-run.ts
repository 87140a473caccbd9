import { Run } from '../capture/run.ts';
import { openRecording } from '../doubles/recording/index.ts';
import type { Trace } from '../trace/trace.ts';
import { execute } from './execute.ts';
import { everySideRun } from './hooks.ts';
import type { HarnessOptions } from './options.ts';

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

  const ending = await execute(run, work);
  recorded?.finish(run, 'error' in ending);
  run.builder.add({ type: 'run-end', ...ending });
  run.closed = true;
  const trace = run.builder.trace();
  for (const listener of listeners) if (listener) await listener(trace);
  if ('error' in ending) throw ending.error;
  return trace;
}
