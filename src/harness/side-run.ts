import { openRecording } from '../doubles/recording/index.ts';
import { capture } from '../production/capture.ts';
import type { RunPlugin } from '../runtime/run.ts';
import type { Trace } from '../trace/trace.ts';
import type { HarnessOptions } from './options.ts';
import { runToEnd } from './run-to-end.ts';

export interface SideRun extends Pick<
  HarnessOptions,
  'recording' | 'trial' | 'prices' | 'formats' | 'endpoints' | 'ignore'
> {
  /** Names its recording. */
  input?: unknown;
  /** Keep its recording apart from others of the same input. */
  recordingKeys?: readonly string[] | undefined;
  plugin?: RunPlugin;
}

/** Gives a simulated user, a judge or a check a run of its own: recorded, replayed and capped, but not the agent's. */
export async function sideRun(work: () => unknown, options: SideRun): Promise<Trace> {
  const { input, recordingKeys: keys, recording, trial = 1, prices, plugin } = options;
  const plugins = [recording ? openRecording(recording, { input, trial, keys }) : undefined, capture(), plugin];
  const outcome = await runToEnd({ role: 'side', input, prices, endpointOptions: options, plugins }, () => work());
  if ('error' in outcome) throw outcome.error;
  return outcome.trace;
}
