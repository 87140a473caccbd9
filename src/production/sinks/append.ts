import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate } from 'node:timers';
import { CUT_MARK } from '../../import/json-lines.ts';
import { type Losses, onExit } from './losses.ts';

export const MAX_BUFFER_BYTES = 32 * 1024 * 1024;

const NEWLINE = 0x0a;
const { O_APPEND, O_CREAT, O_NONBLOCK, O_RDWR } = fs.constants;
/** Without O_NONBLOCK, a pipe that nobody reads would hold one of the four threads that the agent's own I/O needs. */
const FLAGS = O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK;
const OWNER_ONLY = 0o600;

/**
 * Appends lines to a file in the background. Each batch opens the file anew, so the log can be rotated, and is
 * written by one call, so processes can share it.
 */
export class Appender {
  private readonly path: string;
  private readonly losses: Losses;
  private lines: string[] = [];
  /** Of the lines that wait and those being written. */
  private size = 0;
  /** Settles when the lines that wait now have been written. */
  private next: Promise<void> | undefined;
  private last: Promise<void> = Promise.resolve();

  constructor(path: string, losses: Losses) {
    this.path = path;
    this.losses = losses;
  }

  /** The promise never rejects. */
  add(line: string): Promise<void> | undefined {
    if (this.size > 0 && this.size + line.length > MAX_BUFFER_BYTES) {
      this.losses.add(`${this.path} is not keeping up, and the buffer is full.`);
      return undefined;
    }
    this.lines.push(line);
    this.size += line.length;
    if (this.next) return this.next;
    onExit().drains.add(this.writeOnExit);
    const afterThisTurn = (): Promise<void> => new Promise((resolve) => setImmediate(resolve));
    return (this.next = this.last = this.last.then(afterThisTurn).then(() => this.write()));
  }

  readonly flush = async (): Promise<void> => {
    await this.last;
    this.losses.report();
  };

  private async write(): Promise<void> {
    let file, batch;
    try {
      file = await this.open();
      const { size } = await file.stat();
      const tail = Buffer.of(NEWLINE);
      if (size > 0) await file.read(tail, 0, 1, size - 1);
      // The lines are taken only now, so that an exit before this point still finds them.
      batch = this.take(tail);
      while (batch.written < batch.bytes.length) {
        batch.written += (await file.write(batch.bytes, batch.written)).bytesWritten;
      }
    } catch (error) {
      this.fail((batch ??= this.take()), error);
    }
    this.size -= batch.size;
    await file?.close().catch((error: unknown) => this.losses.add(error));
  }

  private async open(): Promise<fs.promises.FileHandle> {
    try {
      return await fs.promises.open(this.path, FLAGS, OWNER_ONLY);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
      await fs.promises.mkdir(dirname(this.path), { recursive: true });
      return fs.promises.open(this.path, FLAGS, OWNER_ONLY);
    }
  }

  private readonly writeOnExit = (): void => {
    let batch;
    try {
      fs.mkdirSync(dirname(this.path), { recursive: true });
      const file = fs.openSync(this.path, FLAGS, OWNER_ONLY);
      const { size } = fs.fstatSync(file);
      const tail = Buffer.of(NEWLINE);
      if (size > 0) fs.readSync(file, tail, 0, 1, size - 1);
      batch = this.take(tail);
      while (batch.written < batch.bytes.length) batch.written += fs.writeSync(file, batch.bytes, batch.written);
    } catch (error) {
      this.fail(batch ?? this.take(), error);
    }
  };

  /** `tail` is the file's last byte. A line that a killed process left unfinished is closed and marked, never joined to. */
  private take(tail = Buffer.of(NEWLINE)): Batch {
    const { lines } = this;
    this.lines = [];
    this.next = undefined;
    onExit().drains.delete(this.writeOnExit);
    const mark = tail[0] === NEWLINE ? '' : `\n${CUT_MARK}\n`;
    const bytes = Buffer.from(`${mark}${lines.join('\n')}\n`);
    return { bytes, start: mark.length, written: 0, size: lines.reduce((sum, line) => sum + line.length, 0) };
  }

  private fail({ bytes, start, written }: Batch, error: unknown): void {
    let lost = 0;
    // Searching from the next byte leaves out a line that lacks only its line break, and so still loads.
    for (let at = Math.max(start, written); (at = bytes.indexOf(NEWLINE, at + 1)) !== -1;) lost++;
    if (lost > 0) this.losses.add(error, lost);
  }
}

interface Batch {
  bytes: Buffer;
  /** Where the first line begins. */
  start: number;
  written: number;
  size: number;
}
