import { relative, resolve, sep } from 'node:path';
import { snapshot } from '../../trace/snapshot.ts';
import { encode } from '../../trace/stored.ts';
import { canonical } from '../../util/values.ts';
import { currentTest } from '../../runtime/host.ts';
import { sha256 } from '../../util/digest.ts';
import { type FileName, listFolder, type RecordingFile } from './folder.ts';
import { maskedAsBefore } from './file/upgrade.ts';
import { nextOccurrence } from './occurrence.ts';
import type { Mode, RecordingSettings } from './options.ts';
import { Parts } from '../../util/parts.ts';
import type { Recording } from './recording.ts';
import { Credentials } from './variables/credentials.ts';
import { fillWith } from './variables/bindings.ts';
import { isCredential } from './variables/template.ts';
import { Templater } from './variables/templater.ts';

/** What tells one run from another before it has made a request. */
export interface RunIdentity {
  input: unknown;
  trial?: number | undefined;
  /** Keeps apart runs that may have one input, such as those of two variants. It is taken as it is, ids and dates too. */
  keys?: readonly string[] | undefined;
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

const digestOf = (value: unknown, length: number): string => sha256(canonical(value)).slice(0, length);

export function slotFor(settings: RecordingSettings, identity: RunIdentity, mode: Mode): Slot {
  const { name, mask = [] } = settings;
  const { trial = 1, keys = [] } = identity;
  const folder = resolve(settings.folder);
  const input = encode(snapshot(identity.input));
  const current = currentTest();
  const { file, titles } = current;
  const spec = file && relative(folder, file).replaceAll(sep, '/');

  const nameFor = (subject: unknown): Omit<FileName, 'content'> => ({
    // A name may be given to a harness that has many inputs; they differ in their requests.
    key: digestOf([name === undefined ? [subject] : name, trial, ...keys], 10),
    owner: digestOf(name === undefined ? [spec, titles, snapshot(identity.setup)] : subject, 6),
    occurrence: 0,
  });
  const [own, former] = [nameFor(withoutVariables(input, settings)), nameFor(maskedAsBefore(input, mask))];
  const number = ({ key, owner }: typeof own): number => nextOccurrence(`${folder}:${key}:${owner}`, mode, current);
  own.occurrence = number(own);
  former.occurrence = former.key === own.key && former.owner === own.owner ? own.occurrence : number(former);

  // Versions 1 and 2 named a file after an input with its ids and dates in it.
  const listing = listFolder(folder);
  const files = [...new Set([own.key, former.key])]
    .flatMap((key) => listing.get(key) ?? [])
    .map((file) => (file.key === former.key && isOwn(file, former) ? { ...file, ...own } : file));
  // In a hook, Jest gives the title of the test before it.
  return { folder, name, trial, ...own, spec, test: current.test && titles, input, files };
}

/** The same in every run and on every day, and no help in guessing a credential from a file's name. */
function withoutVariables(input: unknown, settings: RecordingSettings): unknown {
  const variation = { mask: settings.mask ?? [], declared: new Map<string, string>(), since: Date.now() };
  const credentials = new Credentials(settings);
  const templater = new Templater({ variation: () => variation, credentials, parts: new Parts(), isTimeless: true });
  templater.learn(input);
  return fillWith(templater.request(input), ({ kind }) => (isCredential(kind) ? undefined : `[${kind}]`));
}

export const isOwn = (file: RecordingFile, slot: Pick<Slot, 'owner' | 'occurrence'>): boolean =>
  file.owner === slot.owner && file.occurrence === slot.occurrence;
