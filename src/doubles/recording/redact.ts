import { REDACTED } from '../../redact/credentials.ts';
import type { Run } from '../../runtime/run.ts';
import { isList, isRecord, kindOf, mapValues, unknown } from '../../util/values.ts';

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
