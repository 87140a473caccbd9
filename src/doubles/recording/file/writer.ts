import { appendFileSync, constants, copyFileSync, mkdirSync, mkdtempSync } from 'node:fs';
import { renameSync, rmSync, statSync, truncateSync } from 'node:fs';
import type * as Os from 'node:os';
import { dirname, join } from 'node:path';
import { sha256 } from '../../../util/digest.ts';
import { lazyLibrary } from '../../../util/library.ts';
import { isToolRequest, type Recorded, type Recording } from '../recording.ts';
import { printFields, printJson } from './print.ts';
import { RepeatFolder } from './repeats.ts';

const os = lazyLibrary<typeof Os>('node:os');

/** What grows with each turn comes last in the file, so that a turn adds to a copy and prints nothing again. */
type Tail = Pick<Recording, 'durationsMs' | 'variables'>;
type Head = Omit<Recording, keyof Tail | 'exchanges'>;

/** Writes one recording, an exchange at a time, since the whole may be too long for a string. */
export class RecordingWriter {
  /** Where it was last saved. */
  path: string | undefined;
  /** Two recordings of a run are versions of each other if they differ only in what the model finally said. */
  digest = '';

  readonly #repeats = new RepeatFolder();
  #unsaved: string[];
  #exchanges = 0;
  #bytes = { beforeTail: 0, all: 0 };

  constructor(head: Head) {
    this.#unsaved = [`{\n  ${printFields(head, '  ').join(',\n  ')},\n  "exchanges": [`];
  }

  /** Whether the file is as it was saved, so that more can be added to it. */
  get isIntact(): boolean {
    const stats = this.path === undefined ? undefined : statSync(this.path, { throwIfNoEntry: false });
    return this.#unsaved.length === 0 && stats?.size === this.#bytes.all;
  }

  add(exchange: Recorded): void {
    const pointer = `/exchanges/${this.#exchanges}`;
    const request = this.#repeats.fold(exchange.request, `${pointer}/request`);
    const response = this.#repeats.fold(exchange.response, `${pointer}/response`);
    this.digest = sha256(JSON.stringify([this.digest, request, isToolRequest(exchange.request) && response]));
    const separator = this.#exchanges++ > 0 ? ',' : '';
    this.#unsaved.push(`${separator}\n    ${printJson({ ...exchange, request, response }, '    ')}`);
  }

  /** The file that it saved before stays, unless it has the same path. */
  save(path: string, tail: Tail): void {
    const end = `\n  ],\n  ${printFields(tail, '  ').join(',\n  ')}\n}\n`;
    writeThroughDraft(path, (draft) => {
      if (this.path !== undefined) {
        copyFileSync(this.path, draft, constants.COPYFILE_FICLONE);
        truncateSync(draft, this.#bytes.beforeTail);
      }
      for (const text of [...this.#unsaved, end]) appendFileSync(draft, text);
    });
    const all = statSync(path).size;
    this.#bytes = { all, beforeTail: all - Buffer.byteLength(end) };
    this.#unsaved = [];
    this.path = path;
  }
}

/** A reader sees the old file or the new one, never a part, and a killed process leaves no draft in the folder. */
function writeThroughDraft(path: string, write: (draft: string) => void): void {
  mkdirSync(dirname(path), { recursive: true });
  const scratch = mkdtempSync(join(os().tmpdir(), 'tracespec-'));
  const [draft, beside] = [join(scratch, 'draft'), `${path}.${process.pid}.tmp`];
  try {
    write(draft);
    renameSync(draft, path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EXDEV') throw error;
    // Only a rename within one disk happens all at once.
    copyFileSync(draft, beside);
    renameSync(beside, path);
  } finally {
    for (const left of [scratch, beside]) rmSync(left, { recursive: true, force: true });
  }
}
