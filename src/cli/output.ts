import { once } from 'node:events';
import { printableLines } from '../render/text.ts';

export const BROKEN = 1;
export const COULD_NOT_CHECK = 2;

/** Writes a line, and waits for a slow reader so that output does not pile up in memory. */
export async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${text}\n`)) await once(process.stdout, 'drain');
}

export function complain(message: string): void {
  process.stderr.write(`tracespec: ${printableLines(message)}\n`);
}

export const skipCutLine = (cut: Error): void => complain(`${cut.message} That line was left out.`);
