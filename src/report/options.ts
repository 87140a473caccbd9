import { join } from 'node:path';
import { UsageError } from '../trace/errors.ts';
import { requireAmount, requireOptions } from '../trace/options.ts';
import { preview } from '../trace/preview.ts';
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

export function requireReporterOptions(options: ReporterOptions): void {
  requireOptions(options, ['outputDir', 'baseline', 'tolerance', 'alpha', 'maxCostUsd'], 'The tracespec reporter');
  const { outputDir, baseline, tolerance, alpha, maxCostUsd } = options;
  requirePath(outputDir, 'outputDir must be a path');
  if (baseline !== false) requirePath(baseline, 'baseline must be a path or false');
  requireOptions(tolerance, ['costUsd', 'tokens', 'steps'], 'tolerance');
  for (const [name, share] of Object.entries(tolerance ?? {})) {
    if (share !== undefined) requireAmount(share, `tolerance.${name}`);
  }
  if (maxCostUsd !== undefined) requireAmount(maxCostUsd, 'maxCostUsd');
  if (alpha !== undefined && !(typeof alpha === 'number' && alpha > 0 && alpha < 1)) {
    throw new UsageError(`alpha must be a number between 0 and 1, but is ${preview(alpha)}.`);
  }
}

function requirePath(path: unknown, demand: string): void {
  if (path === undefined || (typeof path === 'string' && path !== '')) return;
  throw new UsageError(`${demand}, but is ${preview(path)}.`);
}
