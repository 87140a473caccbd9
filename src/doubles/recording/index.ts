import type { RunPlugin } from '../../runtime/run.ts';
import { currentMode, type RecordingOption, settingsOf } from './options.ts';
import { displayPlugin } from './redact.ts';
import { RecordingSession } from './session.ts';
import { type RunIdentity, slotFor } from './slot.ts';
import { currentTest } from '../../runtime/host.ts';
import { logUsage } from './usage-log.ts';

export { type RecordingOption, assertRecording } from './options.ts';

/** The recording of one run, or of all the runs of one conversation. In `live` mode it only sets what is shown. */
export function openRecording(option: RecordingOption, identity: RunIdentity): RunPlugin {
  const mode = currentMode();
  const settings = settingsOf(option);
  const applyToDisplay = displayPlugin(settings);
  if (mode === 'live') return applyToDisplay;
  const slot = slotFor(settings, identity, mode);
  logUsage({ type: 'looked', spec: currentTest().file, titles: slot.test });
  const session = new RecordingSession(settings, slot, mode);
  return (run, outer) => {
    applyToDisplay(run, outer);
    session.attach(run);
  };
}
