import { UsageError } from '../../errors/errors.ts';
import { assertOneOf, assertOptions, isSet } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import { isList, isRecord, kindOf } from '../../util/values.ts';

/** A RegExp masks the text that it matches, and a string masks every field of that name. */
export type Mask = readonly (RegExp | string)[];

/** Where and what to record. */
export interface RecordingSettings {
  folder: string;
  /** Tools whose results are recorded too. On replay their bodies do not run. */
  tools?: readonly string[] | undefined;
  /** Parts of requests that change from run to run. UUIDs, today's date and temporary folders need no mask. */
  mask?: Mask | undefined;
  /** More credentials to leave out: their values, or RegExps that match them. An `undefined` is passed over. */
  secrets?: readonly (RegExp | string | undefined)[] | undefined;
  /** What only looks like a credential or a new id, and is saved as it is: values, names of fields, or RegExps for either. */
  keep?: readonly (RegExp | string)[] | undefined;
  /** Identifies the recording, in place of the run's input and test. */
  name?: string | undefined;
}

/** A folder to record into and replay from, or that folder with more settings. */
export type RecordingOption = string | RecordingSettings;

/** `auto` replays what exists and records what is missing. */
export type Mode = 'replay' | 'record' | 'live' | 'auto';

export const settingsOf = (option: RecordingOption): RecordingSettings =>
  typeof option === 'string' ? { folder: option } : option;

export function assertRecording(option: unknown): asserts option is RecordingOption {
  if (typeof option !== 'string')
    assertOptions(option ?? null, ['folder', 'tools', 'mask', 'secrets', 'keep', 'name'], 'recording');
  const { folder, tools = [], mask = [], secrets = [], keep = [], name } = settingsOf(option as RecordingOption);
  const check = (isValid: boolean, key: string, expected: string, value: unknown): void => {
    if (!isValid) throw new UsageError(`recording.${key} must be ${expected}, but is ${preview(value)}.`);
  };
  const isPattern = (value: unknown): boolean => isRecord(value) && kindOf(value) === 'RegExp';

  check(isText(folder), 'folder', 'the path of a folder', folder);
  check(isList(tools) && tools.every(isText), 'tools', 'a list of tool names', tools);
  const isMask = isList(mask) && mask.every((part) => isText(part) || isPattern(part));
  check(isMask, 'mask', 'a list of RegExps and field names', mask);
  const isKeep = isList(keep) && keep.every((part) => isText(part) || isPattern(part));
  check(isKeep, 'keep', 'a list of values, field names and RegExps', keep);
  // This message must not show what it was given.
  if (!isList(secrets) || !secrets.every((part) => part === undefined || typeof part === 'string' || isPattern(part))) {
    throw new UsageError('recording.secrets must be a list of strings and RegExps.');
  }
  check(name === undefined || isText(name), 'name', 'some text', name);
}

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '';

export function currentMode(): Mode {
  const mode = process.env.TRACESPEC_MODE;
  if (!mode) return isSet('CI') ? 'replay' : 'auto';
  assertOneOf(mode, ['replay', 'record', 'live'], 'TRACESPEC_MODE');
  return mode;
}
