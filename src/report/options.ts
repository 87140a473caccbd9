import { join } from 'node:path';
import { UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import { preview } from '../redact/preview.ts';
import type { GateOptions } from './results.ts';

export const DEFAULT_FOLDER = '.tracespec';
export const DEFAULT_RESULTS = join(DEFAULT_FOLDER, 'results.json');
export const DEFAULT_BASELINE = 'tracespec.baseline.json';

/** The options of both reporters. Paths are relative to the project's root. */
export interface ReporterOptions extends GateOptions {
  /** Where the reports go. Defaults to `.tracespec`. */
  outputDir?: string | undefined;
  /** Stops live runs once the whole suite has spent this much. Each shard gets an equal part. */
  maxCostUsd?: number | undefined;
}

export function assertReporterOptions(options: ReporterOptions): void {
  assertOptions(options, ['outputDir', 'baseline', 'tolerance', 'alpha', 'maxCostUsd'], 'The tracespec reporter');
  const { outputDir, baseline, tolerance, alpha, maxCostUsd } = options;
  assertPath(outputDir, 'outputDir must be a path');
  if (baseline !== false) assertPath(baseline, 'baseline must be a path or false');
  assertOptions(tolerance, ['costUsd', 'tokens', 'steps', 'score'], 'tolerance');
  for (const [name, share] of Object.entries(tolerance ?? {})) {
    if (share !== undefined) assertAmount(share, `tolerance.${name}`);
  }
  if (maxCostUsd !== undefined) assertAmount(maxCostUsd, 'maxCostUsd');
  if (alpha !== undefined && !(typeof alpha === 'number' && alpha > 0 && alpha < 1)) {
    throw new UsageError(`alpha must be a number between 0 and 1, but is ${preview(alpha)}.`);
  }
}

function assertPath(path: unknown, demand: string): void {
  if (path === undefined || (typeof path === 'string' && path !== '')) return;
  throw new UsageError(`${demand}, but is ${preview(path)}.`);
}
