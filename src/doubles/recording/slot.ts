import { relative, resolve, sep } from 'node:path';
import { snapshot } from '../../trace/snapshot.ts';
import { encode } from '../../trace/stored.ts';
import { shared } from '../../util/shared.ts';
import { canonical } from '../../util/values.ts';
import { currentTest } from '../../runtime/host.ts';
import { sha256 } from '../../util/digest.ts';
import { type FileName, listFolder, type RecordingFile } from './folder.ts';
import { masker } from './mask.ts';
import type { Mode, RecordingSettings } from './options.ts';
import type { Recording } from './recording.ts';

/** What tells one run from another before it has made a request. */
export interface RunIdentity {
  input: unknown;
  trial?: number | undefined;
  /** Options that change the course of the run, such as its stubs and faults. */
  setup?: unknown;
}

/** A run's place in its folder. */
export interface Slot extends Omit<FileName, 'content'>, Pick<Recording, 'spec' | 'test' | 'input'> {
  folder: string;
  name: string | undefined;
  trial: number;
  /** The recordings with this key, as the run began. */
  files: readonly RecordingFile[];
}

export const digestOf = (value: unknown, length: number): string => sha256(canonical(value)).slice(0, length);

export function slotFor(settings: RecordingSettings, identity: RunIdentity, mode: Mode): Slot {
  const { name, mask = [] } = settings;
  const { trial = 1 } = identity;
  const folder = resolve(settings.folder);
  const input = masker(mask)(encode(snapshot(identity.input)));
  const { file, titles: test } = currentTest();
  const spec = file && relative(folder, file).replaceAll(sep, '/');

  // A name may be given to a harness that has many inputs; they differ in their requests.
  const key = digestOf([name === undefined ? [input] : name, trial], 10);
  const owner = digestOf(name === undefined ? [spec, test, snapshot(identity.setup)] : input, 6);
  const occurrence = nextOccurrence(`${folder}:${key}:${owner}`, mode);
  return { folder, name, trial, key, owner, occurrence, spec, test, input, files: listFolder(folder).get(key) ?? [] };
}

/** A test that changes the mode is running the same runs again. */
function nextOccurrence(id: string, mode: Mode): number {
  const counts = shared('recording-occurrences', () => new Map<string, { mode: Mode; count: number }>());
  const known = counts.get(id);
  const count = known?.mode === mode ? known.count + 1 : 1;
  counts.set(id, { mode, count });
  return count;
}

export const isOwn = (file: RecordingFile, slot: Slot): boolean =>
  file.owner === slot.owner && file.occurrence === slot.occurrence;
