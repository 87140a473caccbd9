import { statSync } from 'node:fs';
import { count } from '../util/format.ts';

const TERMINAL_MS = 500;
const LOG_MS = 5000;

/** Says on stderr how far long work has got: in place on a terminal, and a line now and then in a log. */
export class Progress {
  private readonly totalBytes: number;
  private readonly interval = process.stderr.isTTY ? TERMINAL_MS : LOG_MS;
  private bytes = 0;
  private shownAt = performance.now();

  constructor(files: readonly string[]) {
    this.totalBytes = files.reduce((sum, file) => sum + sizeOf(file), 0);
  }

  readonly onBytes = (amount: number): void => {
    this.bytes += amount;
  };

  update(runs: number): void {
    if (performance.now() - this.shownAt < this.interval) return;
    this.shownAt = performance.now();
    const share = this.bytes <= this.totalBytes ? ` (${Math.floor((100 * this.bytes) / this.totalBytes)}% read)` : '';
    this.clear();
    process.stderr.write(`Checked ${count(runs, 'run')}${share}${process.stderr.isTTY ? '' : '\n'}`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\u001B[K');
  }
}

/** A file that cannot be read is reported when its turn comes. */
function sizeOf(file: string): number {
  try {
    return statSync(file).size;
  } catch {
    return 0;
  }
}
