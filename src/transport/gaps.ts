import type { Api } from '../formats/endpoints.ts';
import { redactText } from '../redact/redactor.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import type { Gap } from '../trace/trace.ts';

export function reportGap(run: Run, kinds: readonly Gap['missing'][], reason: string): void {
  for (const missing of kinds) run.emit({ type: 'gap', witness: 'wire', missing, reason: redactText(reason) });
}

/** Notes what a request that was not read hides. Nothing, where it is a model call that a framework will report. */
export function reportUnread({ run, requests }: Scope, { hides }: Api, reason: string): void {
  const isReported = hides.includes('calls') && requests?.some(({ carried }) => !carried);
  if (!isReported) reportGap(run, hides, reason);
}
