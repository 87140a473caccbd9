import type { RunHook } from '../capture/run.ts';
import { requireTools, type ToolSet } from '../capture/tools.ts';
import { requireRules, type Rule } from '../check/rules/rule.ts';
import type { CollectorOptions } from '../collector/builder.ts';
import { requirePrices } from '../collector/prices.ts';
import { type Fault, requireFaults } from '../doubles/faults.ts';
import { type RecordingOption, requireRecording } from '../doubles/recording/index.ts';
import { requireScript, type Script } from '../doubles/script.ts';
import { requireStubs, type Stubs } from '../doubles/stubs.ts';
import { requireSinks, type Sink } from '../observe/sink.ts';
import { UsageError } from '../trace/errors.ts';
import { requireFunction, requireInteger, requireOneOf, requireOptions } from '../trace/options.ts';
import { preview } from '../trace/preview.ts';
import { isRecord } from '../trace/values.ts';
import { type Limits, requireLimits } from './limits.ts';

/** Options of a harness. Each can be overridden for one run; `limits` and `metadata` are merged. */
export interface HarnessOptions<Tools = ToolSet> extends CollectorOptions {
  tools?: Tools | undefined;
  /** Checked on every run. */
  rules?: readonly Rule[] | undefined;
  limits?: Limits | undefined;
  /** Answers the SDK's HTTP requests in place of the provider. */
  script?: Script | undefined;
  /** Where model traffic is recorded and replayed from. */
  recording?: RecordingOption | undefined;
  stubs?: Stubs | undefined;
  /** Fails the run rather than let a tool without a stub run. */
  onlyStubs?: boolean | undefined;
  faults?: readonly Fault[] | undefined;
  sinks?: readonly Sink[] | undefined;
  /** Which sample of this input the run is, counted from 1. Each has its own recording. */
  trial?: number | undefined;
}

/** The key under which tracespec's own callers, such as trials, pass a hook for one run. */
export const RUN_HOOK: unique symbol = Symbol.for('tracespec.hook');

export type Settings = HarnessOptions & { [RUN_HOOK]?: RunHook };

const CHECKS: Record<keyof HarnessOptions, (value: unknown) => void> = {
  tools: requireTools,
  prices: requirePrices,
  isToolError: (value) => requireFunction(value, 'isToolError'),
  metadata(value) {
    if (!isRecord(value)) throw new UsageError(`metadata must be an object, but is ${preview(value)}.`);
  },
  rules: requireRules,
  limits: requireLimits,
  script: requireScript,
  recording: requireRecording,
  stubs: requireStubs,
  onlyStubs: (value) => requireOneOf(value, [true, false], 'onlyStubs'),
  faults: requireFaults,
  sinks: requireSinks,
  trial: (value) => requireInteger(value, 'trial', 1),
};
export const HARNESS_OPTIONS = Object.keys(CHECKS);

export function requireHarnessOptions(options: unknown, owner: string): void {
  requireOptions(options, HARNESS_OPTIONS, owner);
  for (const [name, value] of Object.entries(options ?? {})) {
    if (value !== undefined) CHECKS[name as keyof HarnessOptions](value);
  }
}

export function withOverrides(options: Settings, overrides: Settings | undefined, owner: string): Settings {
  if (overrides === undefined) return options;
  requireHarnessOptions(overrides, owner);
  const { limits, metadata } = overrides;
  return {
    ...options,
    ...overrides,
    limits: { ...options.limits, ...limits },
    metadata: { ...options.metadata, ...metadata },
  };
}
