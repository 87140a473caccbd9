import type { RunPlugin } from '../../runtime/run.ts';
import { currentMode, type RecordingOption, settingsOf } from './options.ts';
import { RecordingSession } from './session.ts';
import { type RunIdentity, slotFor } from './slot.ts';
import { currentTest } from '../../runtime/host.ts';
import { logUsage } from './usage-log.ts';

export { type RecordingOption, assertRecording } from './options.ts';

/** The recording of one run, or of all the runs of one conversation. Nothing, where recordings are switched off. */
export function openRecording(option: RecordingOption, identity: RunIdentity): RunPlugin | undefined {
  const mode = currentMode();
  if (mode === 'live') return undefined;
  const settings = settingsOf(option);
  const slot = slotFor(settings, identity, mode);
  logUsage({ type: 'looked', spec: currentTest().file, titles: slot.test });
  const session = new RecordingSession(settings, slot, mode);
  return (run) => session.attach(run);
}
