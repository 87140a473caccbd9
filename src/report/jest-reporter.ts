import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { FileOutcome } from './collect.ts';
import type { ReporterOptions } from './options.ts';
import { INTERRUPTED, Suite } from './suite.ts';
import type { JestFileRecord } from './worker/channel.ts';

interface GlobalConfig {
  rootDir: string;
  watch: boolean;
  watchAll: boolean;
  projects: readonly unknown[];
  onlyChanged: boolean;
  onlyFailures: boolean;
  findRelatedTests: boolean;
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
    /** Jest 29 has none. */
    startAt?: number | null;
    duration?: number | null;
    failureMessages: string[];
  }[];
}

interface RunSummary {
  wasInterrupted: boolean;
  numTotalTestSuites: number;
}

/** Reports every agent run of a Jest suite, and fails the build on a regression. */
export default class TracespecReporter {
  private readonly config: GlobalConfig;
  private readonly suite: Suite;
  private readonly isWatching: boolean;
  private readonly records = new Set<JestFileRecord>();
  private readonly ended: { context: unknown; file: FileOutcome }[] = [];
  private failed = false;

  constructor(config: GlobalConfig, options: ReporterOptions = {}) {
    const { rootDir, shard, watch, watchAll } = config;
    this.config = config;
    this.suite = new Suite(options, rootDir, shard ? { index: shard.shardIndex, count: shard.shardCount } : null);
    this.isWatching = watch || watchAll;
  }

  onRunStart(): void {
    this.suite.start(this.isWatching);
    if (!this.isWatching) process.once('exit', failUnfinished);
  }

  onTestResult({ context }: { context: unknown }, result: FileResult): void {
    for (const sent of takeRecords(this.suite.scratch)) this.records.add(sent);
    const sent = [...this.records].find((one) => belongsTo(one, result));
    if (sent) this.records.delete(sent);
    this.ended.push({ context, file: outcomeOf(result, sent) });
  }

  onRunComplete(contexts: Set<unknown>, { wasInterrupted, numTotalTestSuites }: RunSummary): void {
    process.off('exit', failUnfinished);
    // By project, so that those without a name number the tests that they share alike in every run.
    const files = [...contexts].flatMap((one) =>
      this.ended.flatMap(({ context, file }) => (context === one ? file : [])),
    );
    if (!this.isWatching || files.some((file) => file.record?.tests.length)) {
      const isCutShort = wasInterrupted || files.length < numTotalTestSuites;
      const { text, failed } = this.suite.finish({
        files,
        problems: isCutShort ? [INTERRUPTED] : [],
        hasAllProjects: hasAllProjects(this.config, contexts.size),
      });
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

/** Jest does not tell a reporter of `--selectProjects`, but gives it a context for each project that ran. */
function hasAllProjects({ projects, onlyChanged, onlyFailures, findRelatedTests }: GlobalConfig, ran: number): boolean {
  if (projects.length === 0) return true;
  // On the command line, it replaces the config's list.
  if (process.argv.some((argument) => argument.startsWith('--projects'))) return false;
  // These filters can take a file in one project and leave it out in another.
  return ran >= projects.length && !onlyChanged && !onlyFailures && !findRelatedTests;
}

/** In band, a test that calls `process.exit(0)` ends Jest with that code. */
function failUnfinished(): void {
  process.stderr.write(`\ntracespec FAILED: ${INTERRUPTED}\n`);
  process.exitCode ||= 1;
}

function takeRecords(folder: string): JestFileRecord[] {
  const paths = readdirSync(folder).flatMap((name) => (name.endsWith('.json') ? join(folder, name) : []));
  return paths.map((path) => {
    const sent = JSON.parse(readFileSync(path, 'utf8')) as JestFileRecord;
    rmSync(path);
    return sent;
  });
}

function belongsTo({ path, tests }: JestFileRecord, { testFilePath, testResults }: FileResult): boolean {
  return (
    path === testFilePath &&
    testResults.every(({ duration, startAt }, at) => {
      const test = tests[at];
      return test !== undefined && test.duration === duration && (!startAt || test.startedAt === startAt);
    })
  );
}

function outcomeOf(
  { testFilePath, displayName, testExecError, testResults }: FileResult,
  sent?: JestFileRecord,
): FileOutcome {
  const placed = testResults.map((test, at) => ({ ...test, place: sent?.tests[at]?.place ?? at }));
  return {
    path: testFilePath,
    project: displayName?.name,
    errors: testExecError ? [testExecError.message] : [],
    record: sent?.record,
    tests: placed
      .sort((a, b) => a.place - b.place)
      .map(({ place, ancestorTitles, title, status, failureMessages }) => ({
        key: String(place),
        titles: [...ancestorTitles, title],
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
        errors: failureMessages,
      })),
  };
}
