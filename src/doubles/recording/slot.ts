import { relative, resolve, sep } from 'node:path';
import { snapshot } from '../../trace/snapshot.ts';
import { encode } from '../../trace/stored.ts';
import { canonical } from '../../util/values.ts';
import { currentTest } from '../../runtime/host.ts';
import { sha256 } from '../../util/digest.ts';
import { type FileName, listFolder, type RecordingFile } from './folder.ts';
import { masker } from './mask.ts';
import { nextOccurrence } from './occurrence.ts';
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
  const current = currentTest();
  const { file, titles } = current;
  const spec = file && relative(folder, file).replaceAll(sep, '/');

  // A name may be given to a harness that has many inputs; they differ in their requests.
  const key = digestOf([name === undefined ? [input] : name, trial], 10);
  const owner = digestOf(name === undefined ? [spec, titles, snapshot(identity.setup)] : input, 6);
  const occurrence = nextOccurrence(`${folder}:${key}:${owner}`, mode, current);
  // In a hook, Jest gives the title of the test before it.
  const test = current.test && titles;
  return { folder, name, trial, key, owner, occurrence, spec, test, input, files: listFolder(folder).get(key) ?? [] };
}

export const isOwn = (file: RecordingFile, slot: Slot): boolean =>
  file.owner === slot.owner && file.occurrence === slot.occurrence;
