import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, relative, sep } from 'node:path';
import { toTraceError } from '../../errors/errors.ts';
import { readJsonFile } from '../../import/json-file.ts';
import { now } from '../../util/clock.ts';
import { unfoldRepeats } from './file/repeats.ts';
import { upgrade } from './file/upgrade.ts';
import { assertStoredRecording, assertVersion, type Recording, VersionError } from './recording.ts';

/** What a file's name says of the recording in it, so that finding one opens no other. */
export interface FileName {
  /** A digest of the input and the trial. */
  key: string;
  /** A digest of the test that made it. */
  owner: string;
  /** Which of that test's runs with this input it was. */
  occurrence: number;
  /** A digest of its requests. */
  content: string;
}

export interface RecordingFile extends FileName {
  path: string;
}

type Listing = ReadonlyMap<string, readonly RecordingFile[]>;

const FILE_NAME = /\.([\da-f]{10})-([\da-f]{6})-(\d+)-([\da-f]{6})\.json$/;

/** A folder can change again within the resolution of its timestamp, so a recent one proves nothing. */
const SETTLED_MS = 2000;
const listings = new Map<string, { changedAt: number; listing: Listing }>();

export function pathFor(folder: string, slug: string, { key, owner, occurrence, content }: FileName): string {
  return join(folder, `${slug}.${key}-${owner}-${occurrence}-${content}.json`);
}

/** The recordings in a folder, by key. */
export function listFolder(folder: string): Listing {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (!stats) return new Map();
  if (!stats.isDirectory()) throw new Error(`The recording folder ${shown(folder)} is a file.`);
  const known = listings.get(folder);
  if (known?.changedAt === stats.ctimeMs) return known.listing;

  const listing = new Map<string, RecordingFile[]>();
  for (const name of readdirSync(folder).sort()) {
    const [, key, owner, occurrence, content] = FILE_NAME.exec(name) ?? [];
    if (!key || !owner || !content) continue;
    if (!listing.has(key)) listing.set(key, []);
    listing.get(key)!.push({ path: folder + sep + name, key, owner, occurrence: Number(occurrence), content });
  }
  if (now() - stats.ctimeMs > SETTLED_MS) listings.set(folder, { changedAt: stats.ctimeMs, listing });
  return listing;
}

/** Gives nothing if another worker has just replaced the file. */
export function readRecording(path: string): Recording | undefined {
  try {
    const data = readJsonFile(path);
    assertVersion(data);
    if ((data.tracespecRecording as number) >= 3) unfoldRepeats(data);
    return upgrade(assertStoredRecording(data));
  } catch (error) {
    if (!existsSync(path)) return undefined;
    // A fault of the JSON begins with the path, and goes on with its line.
    const cause = toTraceError(error)
      .message.replace(path, '')
      .replace(/^[,:] |\.$/g, '');
    const remedy = error instanceof VersionError ? 'Update tracespec.' : 'Restore it, or delete it and record again.';
    throw new Error(`The recording ${shown(path)} cannot be read: ${cause}. ${remedy}`, { cause: error });
  }
}

/** For a look at a recording that no run depends on. */
export function peekRecording(path: string): Recording | undefined {
  try {
    return readRecording(path);
  } catch {
    return undefined;
  }
}

/** A path as a message gives it. */
export function shown(path: string): string {
  const fromHere = relative(process.cwd(), path);
  return fromHere.startsWith('..') ? path : fromHere || '.';
}
