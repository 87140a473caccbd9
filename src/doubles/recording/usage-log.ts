// `tracespec recordings` runs the tests with this variable set, to learn which recordings they use.
import { appendFileSync } from 'node:fs';
import type { Slot } from './slot.ts';

export const USAGE_LOG = 'TRACESPEC_USAGE_LOG';

/** One line of the log: a file that was replayed, or a test that looked for one. */
export type UsageLine = { used: string } | Pick<Slot, 'folder' | 'spec' | 'test'>;

export const noteUsed = (path: string): void => note({ used: path });

export const noteRan = ({ folder, spec, test }: Slot): void => note({ folder, spec, test });

function note(line: UsageLine): void {
  const log = process.env[USAGE_LOG];
  if (log) appendFileSync(log, `${JSON.stringify(line)}\n`);
}
