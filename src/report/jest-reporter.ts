import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { addTo } from '../trace/values.ts';
import type { FileOutcome } from './collect.ts';
import type { ReporterOptions } from './options.ts';
import { INTERRUPTED, Suite } from './suite.ts';
import { type JestDrop, titleKeys } from './worker/channel.ts';

interface GlobalConfig {
  rootDir: string;
  watch: boolean;
  watchAll: boolean;
  shard?: { shardIndex: number; shardCount: number };
}

interface FileResult {
  testFilePath: string;
  displayName?: { name: string } | undefined;
  testExecError?: { message: string } | undefined;
  testResults: {
    ancestorTitles: string[];
    title: string;
    status: string;
    duration?: number | null;
    failureMessages: string[];
  }[];
}

interface RunSummary {
  wasInterrupted: boolean;
  numTotalTestSuites: number;
  testResults: FileResult[];
}

/** Reports every agent run of a Jest suite, and fails the build on a regression. */
export default class TracespecReporter {
  private readonly suite: Suite;
  private readonly isWatching: boolean;
  private failed = false;

  constructor({ rootDir, shard, watch, watchAll }: GlobalConfig, options: ReporterOptions = {}) {
    this.suite = new Suite(options, rootDir, shard ? { index: shard.shardIndex, count: shard.shardCount } : null);
    this.isWatching = watch || watchAll;
  }

  onRunComplete(_contexts: unknown, { wasInterrupted, numTotalTestSuites, testResults }: RunSummary): void {
    const drops = readDrops(this.suite.scratch);
    const files = testResults.map((result) => outcomeOf(result, drops.get(result.testFilePath) ?? []));
    if (!this.isWatching || files.some((file) => file.record?.tests.length)) {
      const isCutShort = wasInterrupted || files.length < numTotalTestSuites;
      const { text, failed } = this.suite.finish(files, isCutShort ? [INTERRUPTED] : []);
      // Jest keeps standard output for `--json`.
      process.stderr.write(`${text}\n`);
      this.failed = failed;
    }
    this.suite.close();
  }

  /** This is how a reporter sets Jest's exit code. */
  getLastError(): Error | undefined {
    return this.failed ? new Error('tracespec failed the build.') : undefined;
  }
}

/** What the workers left, by test file. */
function readDrops(folder: string): Map<string, JestDrop[]> {
  const drops = new Map<string, JestDrop[]>();
  for (const name of readdirSync(folder).filter((file) => file.endsWith('.json'))) {
    const drop = JSON.parse(readFileSync(join(folder, name), 'utf8')) as JestDrop;
    addTo(drops, drop.path, drop);
  }
  return drops;
}

function outcomeOf(
  { testFilePath, displayName, testExecError, testResults }: FileResult,
  drops: JestDrop[],
): FileOutcome {
  const keyOf = titleKeys();
  const durations = testResults.map((test) => test.duration).join();
  const [drop] = drops.splice(
    Math.max(
      0,
      drops.findIndex((one) => one.durations === durations),
    ),
    1,
  );
  return {
    path: testFilePath,
    project: displayName?.name,
    errors: testExecError ? [testExecError.message] : [],
    record: drop?.record,
    tests: testResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
      key: keyOf([...ancestorTitles, title]),
      titles: [...ancestorTitles, title],
      status: status === 'passed' || status === 'failed' ? status : 'skipped',
      errors: failureMessages,
    })),
  };
}
