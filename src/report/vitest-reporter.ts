import type { Reporter, TestModule, Vitest } from 'vitest/node';
import type { FileOutcome } from './collect.ts';
import type { ReporterOptions } from './options.ts';
import { shardProblems } from './results-file.ts';
import { INTERRUPTED, Suite } from './suite.ts';
import { type FileRecord, META_KEY } from './worker/channel.ts';

export type { ReporterOptions } from './options.ts';
export type { Results, RunResult, TestResult } from './results.ts';

const UNHANDLED = 'Vitest caught an error outside the tests, so these results may be incomplete.';
const UNCAPPED =
  'The shards ran without `maxCostUsd`, because `--reporter=blob` replaced this reporter. ' +
  'Add `--reporter=tracespec/vitest/reporter` to their command.';

/** Reports every agent run of a Vitest suite, and fails the build on a regression. */
export default class TracespecReporter implements Reporter {
  private readonly options: ReporterOptions;
  private vitest!: Vitest;
  private suite!: Suite;

  constructor(options: ReporterOptions = {}) {
    this.options = options;
  }

  onInit(vitest: Vitest): void {
    this.vitest = vitest;
    const { root, shard, reporters } = vitest.config;
    const writesBlob = reporters.some((one) =>
      Array.isArray(one) ? one[0] === 'blob' : one.constructor.name === 'BlobReporter',
    );
    this.suite = new Suite(this.options, root, shard ?? null, writesBlob);
  }

  onTestRunStart(): void {
    this.suite.start(this.vitest.config.watch);
  }

  async onTestRunEnd(modules: readonly TestModule[], errors: readonly unknown[], reason: string): Promise<void> {
    const { config, logger } = this.vitest;
    const files = modules.map(outcomeOf);
    if (config.watch && !files.some((file) => file.record?.tests.length)) return;

    const problems = config.mergeReports ? await this.mergeProblems(files) : [];
    // A worker that dies leaves its file unfinished, and Vitest can be told to ignore that error.
    const isUnfinished = modules.some((module) => ['queued', 'pending'].includes(module.state()));
    if (reason === 'interrupted' || isUnfinished) problems.push(INTERRUPTED);
    if (errors.length > 0 && !config.dangerouslyIgnoreUnhandledErrors) problems.push(UNHANDLED);
    const { text, failed } = this.suite.finish({ files, problems, hasAllProjects: await this.hasAllProjects(files) });
    logger.log(text);
    if (failed && !config.watch) process.exitCode = 1;
  }

  private async mergeProblems(files: readonly FileOutcome[]): Promise<string[]> {
    const records = files.flatMap((file) => file.record ?? []);
    if (records.length === 0) {
      return ['The blobs hold no runs. Run each shard with `--reporter=blob --reporter=tracespec/vitest/reporter`.'];
    }
    const { maxCostUsd = Infinity } = this.options;
    const problems = maxCostUsd < Infinity && records.some((record) => !record.isCapped) ? [UNCAPPED] : [];
    const missing = shardProblems(records.flatMap((record) => record.shard ?? []));
    if (missing.length === 0) return problems;
    // A shard whose files were all skipped leaves no record, yet nothing is missing.
    return (await this.pathsNotRun(files)).length === 0 ? problems : [...problems, ...missing];
  }

  private async hasAllProjects(files: readonly FileOutcome[]): Promise<boolean> {
    const { config, projects } = this.vitest;
    if ([config.project ?? []].flat().length > 0) return false;
    if (projects.length === 1 || config.shard) return true;
    // Blobs, `--changed` and watch mode can leave a project out with no filter here.
    const notRun = new Set(await this.pathsNotRun(files));
    return !files.some(({ path }) => notRun.has(path));
  }

  /** The config's test files that did not run in some project that has them. */
  private async pathsNotRun(files: readonly FileOutcome[]): Promise<string[]> {
    const ran = new Set(files.map(({ path, project }) => `${project}:${path}`));
    const expected = await this.vitest.globTestSpecifications();
    return expected.flatMap(({ moduleId, project }) => (ran.has(`${project.name}:${moduleId}`) ? [] : moduleId));
  }
}

function outcomeOf(module: TestModule): FileOutcome {
  const record: unknown = Reflect.get(module.meta(), META_KEY);
  const messages = (errors: readonly { message: string }[] = []): string[] => errors.map((error) => error.message);
  return {
    path: module.moduleId,
    project: module.project.name,
    isEmpty: module.children.size === 0 && module.state() === 'passed',
    record: typeof record === 'string' ? (JSON.parse(record) as FileRecord) : undefined,
    errors: [module, ...module.children.allSuites()].flatMap((suite) => messages(suite.errors())),
    tests: Array.from(module.children.allTests(), (test) => {
      const { state, errors } = test.result();
      return {
        key: test.id,
        titles: [test.fullName],
        status: state === 'pending' ? 'skipped' : state,
        errors: messages(errors),
      };
    }),
  };
}
