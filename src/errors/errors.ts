import { preview } from '../redact/preview.ts';
import { snapshot } from '../trace/snapshot.ts';
import type { Denial, TraceError } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { attachToError } from './attach.ts';

/** tracespec was called in a way that cannot be meant. Thrown, so that `.not` cannot turn it into a pass. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** The trace lacks the evidence for a verdict. Thrown, so that `.not` cannot turn it into a pass. */
export class CannotTellError extends Error {
  override name = 'CannotTellError';
  declare readonly reason: string;

  constructor(reason: string) {
    super(`Cannot tell: ${reason}`);
    attachToError(this, { reason });
  }
}

/** What a tool's caller gets where an enforced rule keeps the tool from running. Its message is written for the model. */
export class DeniedError extends Error {
  override name = 'DeniedError';
  declare readonly denials: readonly Denial[];

  constructor(tool: string, denials: readonly Denial[]) {
    const lines = denials.map(({ rule, reason }) => `Rule: ${rule}\nReason: ${reason}`);
    const advice = 'Do what the rule asks first, or change the arguments. If neither is right, tell the user.';
    super([`This call of ${tool} was denied, and did not run.`, ...lines, advice].join('\n'));
    attachToError(this, { denials });
  }
}

/** By name, since the error may come from another copy of this module. */
export function isCannotTell(error: unknown): error is CannotTellError {
  return isRecord(error) && error.name === 'CannotTellError';
}

/** Anything that was thrown, as data. Never throws. */
export function toTraceError(error: unknown): TraceError {
  const copy = snapshot(error);
  if (typeof copy === 'string') return { name: 'Error', message: copy };
  if (!isRecord(copy) || typeof copy.message !== 'string') return { name: 'Error', message: preview(copy, 500) };
  return { name: typeof copy.name === 'string' ? copy.name : 'Error', message: copy.message };
}

/** The name of the error of a run that no recording answers, by which a report knows it. */
export const MISSING_RECORDING = 'MissingRecordingError';
