import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { isSet } from '../trace/options.ts';
import { rememberEnvironment } from '../trace/secrets.ts';
import { collectTests, type FileOutcome } from './collect.ts';
import { applyGate, fails, type Judged, UPDATE_VARIABLE } from './gate/gate.ts';
import { DEFAULT_FOLDER, type ReporterOptions, requireReporterOptions } from './options.ts';
import { writePages, writeResults } from './publish.ts';
import { makeResults } from './results-file.ts';
import type { Shard } from './results.ts';
import { renderTerminal } from './terminal.ts';
import { type Channel, CHANNEL_VARIABLE } from './worker/channel.ts';

export const INTERRUPTED = 'The test run was interrupted, so these results are incomplete.';

/** What both reporters do around a run of the suite. */
export class Suite {
  /** Private to this process and its workers. */
  readonly scratch = mkdtempSync(join(tmpdir(), 'tracespec-'));
  private readonly options: ReporterOptions;
  private readonly root: string;
  private readonly shard: Shard | null;

  constructor(options: ReporterOptions, root: string, shard: Shard | null) {
    this.options = options;
    this.root = root;
    this.shard = shard;
    process.once('exit', this.close);
    requireReporterOptions(options);

    const { maxCostUsd } = options;
    const ledger = join(this.scratch, 'ledger');
    const cap =
      maxCostUsd === undefined || maxCostUsd === Infinity
        ? undefined
        : { usd: maxCostUsd / (shard?.count ?? 1), ledger };
    const channel: Channel = { shard, folder: this.scratch, cap };
    process.env[CHANNEL_VARIABLE] = JSON.stringify(channel);
    this.resetSpend();
  }

  resetSpend(): void {
    writeFileSync(join(this.scratch, 'ledger'), '');
  }

  /** Writes every report, whatever the verdict, and gives the text for the terminal. */
  finish(files: readonly FileOutcome[], problems: readonly string[]): { text: string; failed: boolean } {
    rememberEnvironment();
    const { options, root, shard } = this;
    const folder = resolve(root, options.outputDir ?? DEFAULT_FOLDER);
    const stops = files
      .flatMap((file) => file.record?.stops ?? [])
      .map((reason) => `Live runs were stopped: ${reason}`);
    const results = makeResults(collectTests(files, root), [...problems, ...stops], shard);
    const written = writeResults(folder, results);

    // The gate's correction needs every test, so a shard leaves it to the merge.
    const judged: Judged = shard
      ? { results }
      : applyGate(results, { ...options, root, update: isSet(UPDATE_VARIABLE) });
    if (!shard) written.unshift(...writePages(folder, judged));
    return { text: renderTerminal(judged, written), failed: fails(judged) };
  }

  readonly close = (): void => {
    process.off('exit', this.close);
    rmSync(this.scratch, { recursive: true, force: true });
  };
}
