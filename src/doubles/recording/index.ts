import type { Run } from '../../runtime/run.ts';
import { currentMode, type RecordingOption, settingsOf } from './options.ts';
import { RecordingSession } from './session.ts';
import { type RunIdentity, slotFor } from './slot.ts';
import { noteRan } from './usage-log.ts';

export { type RecordingOption, assertRecording } from './options.ts';

/** The recording of one run, or of all the runs of one conversation. */
interface OpenRecording {
  /** Call it before the agent starts. */
  attach(run: Run): void;
  /** Gives the run its duration, and saves what is new. */
  finish(run: Run, failed: boolean): void;
}

const LIVE: OpenRecording = { attach() {}, finish() {} };

export function openRecording(option: RecordingOption, identity: RunIdentity): OpenRecording {
  const mode = currentMode();
  if (mode === 'live') return LIVE;
  const settings = settingsOf(option);
  const slot = slotFor(settings, identity, mode);
  noteRan(slot);
  return new RecordingSession(settings, slot, mode);
}
