import { assertAdapters } from '../adapters/api/define.ts';
import type { Adapter } from '../adapters/api/index.ts';
import { assertRules, type Rule } from '../check/rules/rule.ts';
import type { CollectorOptions } from '../collector/collector.ts';
import { assertCollectorOptions } from '../collector/trace-collector.ts';
import { assertFaults, type Fault } from '../doubles/faults.ts';
import { assertRecording, type RecordingOption } from '../doubles/recording/index.ts';
import { assertScript, type Script } from '../doubles/script.ts';
import { assertStubs, type Stubs } from '../doubles/stubs.ts';
import { assertInteger, assertOneOf, assertOptions } from '../errors/options.ts';
import { ENDPOINT_CHECKS, type EndpointOptions } from '../formats/endpoint-options.ts';
import { assertSinks, type TraceSink } from '../production/sinks/sink.ts';
import type { Role, RunPlugin } from '../runtime/run.ts';
import { assertTools, type ToolSet } from '../runtime/tool-set.ts';
import { assertLimits, type Limits } from './limits.ts';
import { assertWorkspace } from './workspace.ts';

/** Options of a harness. Each can be overridden for one run; `limits` and `metadata` are merged. */
export interface HarnessOptions<Tools = ToolSet> extends CollectorOptions, EndpointOptions {
  tools?: Tools | undefined;
  /** Checked on every run. */
  rules?: readonly Rule[] | undefined;
  /** Denies a call that would break a rule, before its tool runs. */
  enforce?: boolean | undefined;
  limits?: Limits | undefined;
  /** Answers the SDK's HTTP requests in place of the provider. */
  script?: Script | undefined;
  /** Where model traffic is recorded and replayed from. */
  recording?: RecordingOption | undefined;
  stubs?: Stubs | undefined;
  /** Fails the run rather than let a tool without a stub run. */
  onlyStubs?: boolean | undefined;
  faults?: readonly Fault[] | undefined;
  /** Adapters of your own, beside those for the AI SDK, LangChain and the OpenAI Agents SDK. */
  adapters?: readonly Adapter[] | undefined;
  sinks?: readonly TraceSink[] | undefined;
  /** A folder of which each run gets a fresh copy, as the context's `cwd`. */
  workspace?: string | undefined;
  /** Which sample of this input the run is, counted from 1. Each has its own recording. */
  trial?: number | undefined;
}

/** The key under which tracespec's own callers, such as trials and searches, take part in one run. */
export const CALLER: unique symbol = Symbol.for('tracespec.caller');

interface Caller {
  role?: Role;
  plugin: RunPlugin;
  /** Keep its recording apart from others of the same input. */
  recordingKeys?: readonly string[] | undefined;
}

export type Settings = HarnessOptions & { [CALLER]?: Caller };

const CHECKS: Record<keyof HarnessOptions, (value: unknown) => void> = {
  tools: assertTools,
  prices: (prices) => assertCollectorOptions({ prices } as CollectorOptions),
  isToolError: (isToolError) => assertCollectorOptions({ isToolError } as CollectorOptions),
  metadata: (metadata) => assertCollectorOptions({ metadata } as CollectorOptions),
  rules: assertRules,
  enforce: (value) => assertOneOf(value, [true, false], 'enforce'),
  limits: assertLimits,
  script: assertScript,
  recording: assertRecording,
  stubs: assertStubs,
  onlyStubs: (value) => assertOneOf(value, [true, false], 'onlyStubs'),
  faults: assertFaults,
  adapters: assertAdapters,
  sinks: assertSinks,
  workspace: assertWorkspace,
  trial: (value) => assertInteger(value, 'trial', 1),
  ...ENDPOINT_CHECKS,
};
export const HARNESS_OPTIONS = Object.keys(CHECKS);

export function assertHarnessOptions(options: unknown, owner: string): void {
  assertOptions(options, HARNESS_OPTIONS, owner);
  for (const [name, value] of Object.entries(options ?? {})) {
    if (value !== undefined) CHECKS[name as keyof HarnessOptions](value);
  }
}

export function withOverrides(options: Settings, overrides: Settings | undefined, owner: string): Settings {
  if (overrides === undefined) return options;
  assertHarnessOptions(overrides, owner);
  const { limits = {}, metadata } = overrides;
  return {
    ...options,
    ...withoutUndefined(overrides),
    // These have no empty value, so `undefined` is how a run does without them.
    ...('script' in overrides && { script: overrides.script }),
    ...('recording' in overrides && { recording: overrides.recording }),
    limits: { ...options.limits, ...withoutUndefined(limits) },
    metadata: { ...options.metadata, ...metadata },
  };
}

/** A helper that passes on an option it was not given must not lift a stub, a rule or a limit. */
function withoutUndefined<Options extends object>(options: Options): Options {
  const given = { ...options };
  for (const key in given) if (given[key] === undefined) delete given[key];
  return given;
}
