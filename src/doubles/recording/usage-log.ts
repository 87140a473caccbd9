// `tracespec recordings` runs the tests with this variable set, to learn which recordings they use.
import { appendFileSync } from 'node:fs';
import { currentTest, type RunnerHost, testsOfFile } from '../../runtime/host.ts';
import type { ListedTest } from '../../runtime/runners/current-test.ts';

export const USAGE_LOG = 'TRACESPEC_USAGE_LOG';

/** One line of the log: a file that was replayed, a test that looked for one, or all the tests of a spec. */
export type UsageLine =
  | { type: 'replayed'; path: string }
  | { type: 'looked'; spec: string | undefined; titles: readonly string[] | undefined }
  | { type: 'listed'; spec: string | undefined; tests: readonly ListedTest[] };

export function logUsage(line: UsageLine): void {
  const log = process.env[USAGE_LOG];
  if (log) appendFileSync(log, `${JSON.stringify(line)}\n`);
}

/** For the set-up files: only the runner can tell a test that was skipped from one that is gone. */
export function logTestsAtFileEnd(host: RunnerHost): void {
  if (!process.env[USAGE_LOG]) return;
  host.onFileEnd(() => {
    const tests = testsOfFile();
    if (tests) logUsage({ type: 'listed', spec: currentTest().file, tests });
  });
}

export const parseUsageLog = (text: string): UsageLine[] =>
  text.split('\n').flatMap((line) => (line ? (JSON.parse(line) as UsageLine) : []));
