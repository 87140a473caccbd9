import { pathsOf, type ToolPath } from '../../check/novelty.ts';
import { tokensOf } from '../../collector/metrics.ts';
import type { Trace } from '../../trace/trace.ts';
import { caseProfileOf, cellsOf } from '../cases.ts';
import type { Profile, RunResult, Spread } from '../results.ts';
import { byText } from '../test-names.ts';

export const MEASURES = ['costUsd', 'tokens', 'steps'] as const;
export type Measure = (typeof MEASURES)[number];

export const isExact = ({ trace }: RunResult): boolean => trace.source === 'scripted' || trace.source === 'replayed';

/** Every live run is a sample, even one that was retried away. A retry of exact runs only repeats them. */
export function countedRuns(runs: readonly RunResult[]): readonly RunResult[] {
  if (!runs.every(isExact)) return runs;
  const last = runs.reduce((most, run) => Math.max(most, run.attempt), 0);
  return runs.filter((run) => run.attempt === last);
}

/** In ascending order, without the runs in which it was not measured. */
export function valuesOf(runs: readonly RunResult[], measure: Measure): number[] {
  const read = (trace: Trace): number | null => (measure === 'tokens' ? tokensOf(trace) : trace.metrics[measure]);
  return runs.flatMap(({ trace }) => read(trace) ?? []).sort((a, b) => a - b);
}

/** The place of the 90th percentile among so many values, counted from 1. */
export const rankOfP90 = (values: number): number => Math.ceil((values * 9) / 10);

export function profileOf(all: readonly RunResult[]): Profile | null {
  if (all.length === 0) return null;
  const runs = countedRuns(all);
  // Runs that share their test's verdict are one piece of evidence, and add none to trials of the same try.
  const own = runs.filter((run) => run.judgedBy === 'run');
  const verdicts = own.length > 0 ? own : [...new Map(runs.map((run) => [run.attempt, run])).values()];
  const paths = new Map(runs.flatMap(({ trace }) => pathsOf(trace)).map((path) => [JSON.stringify(path), path]));
  const cases = cellsOf(runs).map(caseProfileOf);
  return {
    kind: runs.every(isExact) ? 'exact' : 'sampled',
    runs: runs.length,
    passed: verdicts.filter((run) => run.verdict === 'passed').length,
    failed: verdicts.filter((run) => run.verdict === 'failed').length,
    costUsd: spreadOf(valuesOf(runs, 'costUsd')),
    tokens: spreadOf(valuesOf(runs, 'tokens')),
    steps: spreadOf(valuesOf(runs, 'steps')),
    paths: [...paths].sort(([a], [b]) => byText(a, b)).map(([, path]) => path),
    ...(cases.length > 0 && { cases }),
  };
}

export function without(paths: readonly ToolPath[], others: readonly ToolPath[]): ToolPath[] {
  const known = new Set(others.map((path) => JSON.stringify(path)));
  return paths.filter((path) => !known.has(JSON.stringify(path)));
}

function spreadOf(values: readonly number[]): Spread | null {
  if (values.length === 0) return null;
  const mean = values.reduce((sum, value) => sum + value) / values.length;
  return { measured: values.length, mean: Number(mean.toPrecision(10)), p90: values[rankOfP90(values.length) - 1]! };
}
