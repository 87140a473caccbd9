import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isSet } from '../errors/options.ts';
import { mapValues } from '../util/values.ts';
import { collectTests, type FileOutcome, pathFrom } from './collect.ts';
import { applyGate, fails, type Judged } from './gate/gate.ts';
import { assertReporterOptions, DEFAULT_FOLDER, type ReporterOptions } from './options.ts';
import { clearReports, resultsPath, writePages, writeResults } from './publish.ts';
import { makeResults } from './results-file.ts';
import type { GateOptions, Shard } from './results.ts';
import { renderTerminal } from './terminal.ts';
import { TRACE_FILE } from './trace-file.ts';
import { type Channel, CHANNEL_VARIABLE } from './worker/channel.ts';

export const INTERRUPTED = 'The test run was interrupted, so these results are incomplete.';

interface SuiteOutcome {
  files: readonly FileOutcome[];
  problems: readonly string[];
  hasAllProjects: boolean;
}

/** What both reporters do around a run of the suite. */
export class Suite {
  /** Private to this process and its workers. */
  readonly scratch: string;
  private readonly ledger: string;
  private readonly gate: GateOptions;
  private readonly root: string;
  private readonly folder: string;
  private readonly shard: Shard | null;
  private notices: string[] = [];

  /** With `isMergedElsewhere` the workers' records hold their traces, since another machine cannot read our files. */
  constructor(options: ReporterOptions, root: string, shard: Shard | null, isMergedElsewhere = false) {
    assertReporterOptions(options);
    const { outputDir = DEFAULT_FOLDER, maxCostUsd = Infinity, baseline, tolerance, alpha } = options;
    this.root = root;
    this.folder = resolve(root, outputDir);
    this.shard = shard;
    // As results keep them: for another machine to read, and in JSON, which has no Infinity.
    this.gate = {
      baseline: baseline && pathFrom(root, baseline),
      tolerance: tolerance && mapValues(tolerance, (share) => (share === Infinity ? Number.MAX_VALUE : share)),
      alpha,
    };
    this.scratch = mkdtempSync(join(tmpdir(), 'tracespec-'));
    process.once('exit', this.close);

    this.ledger = join(this.scratch, 'ledger');
    const cap = maxCostUsd < Infinity ? { usd: maxCostUsd / (shard?.count ?? 1), ledger: this.ledger } : undefined;
    const folder = isMergedElsewhere ? undefined : this.scratch;
    process.env[CHANNEL_VARIABLE] = JSON.stringify({ shard, folder, cap } satisfies Channel);
  }

  /** In watch mode the last reports stay, since the next run may have no agent in it. */
  start(isWatching: boolean): void {
    writeFileSync(this.ledger, '');
    for (const name of readdirSync(this.scratch)) if (name.endsWith(TRACE_FILE)) rmSync(join(this.scratch, name));
    this.notices = isWatching ? [] : clearReports(this.folder, this.shard);
  }

  /** Writes every report, whatever the verdict, and gives the text for the terminal. */
  finish({ files, problems, hasAllProjects }: SuiteOutcome): { text: string; failed: boolean } {
    const { gate, root, folder, shard } = this;
    const stops = files
      .flatMap((file) => file.record?.stops ?? [])
      .map((reason) => `Live runs were stopped: ${reason}`);
    const results = { ...makeResults(collectTests(files, root), [...problems, ...stops], shard, gate), hasAllProjects };
    const written = [...writeResults(folder, results), ...this.notices];

    const settings = { ...gate, root, files: [resultsPath(folder, shard)], update: isSet('TRACESPEC_UPDATE_BASELINE') };
    // The gate's correction needs every test, so a shard leaves it to the merge.
    const judged: Judged = shard ? { results } : applyGate(results, settings);
    if (!shard) written.unshift(...writePages(folder, judged));
    return { text: renderTerminal(judged, written), failed: fails(judged) };
  }

  readonly close = (): void => {
    process.off('exit', this.close);
    rmSync(this.scratch, { recursive: true, force: true });
  };
}
