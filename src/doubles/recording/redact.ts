import { REDACTED } from '../../redact/credentials.ts';
import { displayRedactor } from '../../redact/redactor.ts';
import type { Run, RunPlugin } from '../../runtime/run.ts';
import { toStored } from '../../trace/stored.ts';
import { isList, isRecord, kindOf, mapValues, unknown } from '../../util/values.ts';
import type { RecordingSettings } from './options.ts';
import { Credentials } from './variables/credentials.ts';

/** Applies `secrets` and `keep` to reports and messages too. */
export function displayPlugin({ secrets = [], keep = [] }: RecordingSettings): RunPlugin {
  for (const secret of secrets) if (secret) displayRedactor().addListed(secret);
  return (run) => {
    if (keep.length === 0) return;
    const { isKept } = new Credentials({ keep });
    run.on('settled', () => displayRedactor().keepFrom(toStored(run.collector.trace()), isKept));
  };
}

export const hasRedacted = (text: unknown): boolean => typeof text === 'string' && text.includes(REDACTED);

/** A check on what a recording left out must say that it cannot tell, or two different values would count as one. */
export function markRedactedAsUnknown(run: Run): void {
  const mark = (value: unknown): unknown => {
    if (typeof value === 'string') return hasRedacted(value) ? unknown('redacted in the recording') : value;
    if (isList(value)) return value.map(mark);
    return isRecord(value) && kindOf(value) === 'Object' ? mapValues(value, mark) : value;
  };
  for (const call of run.collector.calls) {
    run.emit({ type: 'call-update', call, change: { args: mark(call.args), result: mark(call.result) } });
  }
}
