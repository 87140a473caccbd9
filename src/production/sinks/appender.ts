import * as fs from 'node:fs';
import { dirname } from 'node:path';
import { CUT_MARK } from '../../import/json-lines.ts';
import { nextTurn } from '../../util/timers.ts';
import { onExit } from './exit.ts';
import type { Sink } from './sink.ts';

export const MAX_BUFFER_LENGTH = 32 * 1024 * 1024;

const NEWLINE = 0x0a;
const { O_APPEND, O_CREAT, O_NONBLOCK, O_RDWR } = fs.constants;
/** Without O_NONBLOCK, a pipe that nobody reads would hold one of the four threads that the agent's own I/O needs. */
const FLAGS = O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK;
const OWNER_ONLY = 0o600;

/**
 * Appends lines to a file in the background. Each batch opens the file anew, so that the log can be rotated and a line
 * that another process cut is seen, and is written by one call, so that processes can share it. Write streams and
 * loggers' appenders hold one descriptor, and so do neither.
 */
export class Appender {
  private readonly path: string;
  private readonly drop: Sink['drop'];
  private waiting: string[] = [];
  /** Of the lines that wait and those being written. */
  private length = 0;
  private latestBatch: Promise<void> = Promise.resolve();

  constructor(path: string, drop: Sink['drop']) {
    this.path = path;
    this.drop = drop;
  }

  /** Resolves once the line has been written or dropped. Throws if the buffer is full. */
  add(line: string): Promise<void> {
    if (this.length > 0 && this.length + line.length > MAX_BUFFER_LENGTH) {
      throw Object.assign(new Error(`${this.path} is not keeping up, and the buffer is full.`), { code: 'ENOBUFS' });
    }
    this.length += line.length;
    if (this.waiting.push(line) > 1) return this.latestBatch;
    onExit().drains.add(this.writeOnExit);
    return (this.latestBatch = this.latestBatch.then(nextTurn).then(() => this.write()));
  }

  private async write(): Promise<void> {
    let file, batch;
    try {
      await fs.promises.mkdir(dirname(this.path), { recursive: true });
      file = await fs.promises.open(this.path, FLAGS, OWNER_ONLY);
      const { size } = await file.stat();
      const lastByte = Buffer.of(NEWLINE);
      if (size > 0) await file.read(lastByte, 0, 1, size - 1);
      // The lines are taken only now, so that an exit before this point still finds them.
      batch = this.takeBatch(lastByte);
      while (batch.rest.length > 0) batch.rest = batch.rest.subarray((await file.write(batch.rest)).bytesWritten);
    } catch (error) {
      this.dropRest((batch ??= this.takeBatch()), error);
    }
    for (const line of batch.lines) this.length -= line.length;
    await file?.close().catch((error: unknown) => this.drop(error));
  }

  private readonly writeOnExit = (): void => {
    let batch;
    try {
      fs.mkdirSync(dirname(this.path), { recursive: true });
      const file = fs.openSync(this.path, FLAGS, OWNER_ONLY);
      const { size } = fs.fstatSync(file);
      const lastByte = Buffer.of(NEWLINE);
      if (size > 0) fs.readSync(file, lastByte, 0, 1, size - 1);
      batch = this.takeBatch(lastByte);
      while (batch.rest.length > 0) batch.rest = batch.rest.subarray(fs.writeSync(file, batch.rest));
    } catch (error) {
      this.dropRest(batch ?? this.takeBatch(), error);
    }
  };

  /** A line that a killed process left unfinished is closed and marked, never joined to. */
  private takeBatch(lastByte = Buffer.of(NEWLINE)): Batch {
    const lines = this.waiting.splice(0);
    onExit().drains.delete(this.writeOnExit);
    const mark = lastByte[0] === NEWLINE ? '' : `\n${CUT_MARK}\n`;
    return { lines, rest: Buffer.from(`${mark}${lines.join('\n')}\n`) };
  }

  private dropRest({ lines, rest }: Batch, error: unknown): void {
    // A line that lacks only its line break still loads.
    const lost = Math.min(lines.length, rest.toString('latin1', 1).split('\n').length - 1);
    if (lost > 0) this.drop(error, lost);
  }
}

interface Batch {
  lines: string[];
  /** The bytes that are not written yet. */
  rest: Buffer;
}
