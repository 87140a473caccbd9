import type { CaseNote } from '../harness/hooks.ts';
import type { Trace } from '../trace/trace.ts';

export const RESULTS_FORMAT = 'tracespec-results';
export const RESULTS_VERSION = 1;

/** What one run of a suite found. It is plain JSON, and holds no credentials. */
export interface Results {
  readonly format: typeof RESULTS_FORMAT;
  readonly version: typeof RESULTS_VERSION;
  /** Set where these are the results of one shard alone. */
  readonly shard: Shard | null;
  /** The reporter's options for the gate, so that the commands judge these results as it would. */
  readonly gate?: GateOptions;
  /** Set where each file ran in every project that has it, so that a project which is missing is gone. */
  readonly hasAllProjects?: boolean;
  /** Why the build fails whatever its tests found: a missing shard, no runs, a spent cost cap. */
  readonly problems: readonly string[];
  /** Sorted by file, and within a file in the order written. */
  readonly tests: readonly TestResult[];
}

/** How results are compared with the baseline. */
export interface GateOptions {
  /** Defaults to `tracespec.baseline.json`. `false` switches the regression gate off. */
  baseline?: string | false | undefined;
  /** By what share cost and tokens (0.05 by default) and steps (0) may grow, and by how much a case's score may fall (0). */
  tolerance?: { [Name in 'costUsd' | 'tokens' | 'steps' | 'score']?: number | undefined } | undefined;
  /** The chance of a false alarm in one build, over all live tests together. Defaults to 0.05. */
  alpha?: number | undefined;
}

/** One part of a suite that was split. */
export interface Shard {
  /** Counted from 1. */
  readonly index: number;
  readonly count: number;
}

/** One test, or one group of imported traces. */
export interface TestResult {
  /** Relative to the project's root, with forward slashes. */
  readonly file: string;
  /** With its suites, as "refunds > damaged order". Unique within its file. */
  readonly name: string;
  /** `unchecked` is for runs that no test or rule judged. */
  readonly status: 'passed' | 'failed' | 'skipped' | 'unchecked';
  /** The failure message, without colours. */
  readonly failure: string | null;
  readonly runs: readonly RunResult[];
  /** The runs of property searches, which are counted but not kept. */
  readonly search?: RunTotals;
  /** The runs of judges and simulated users, whose cost is not the agent's. */
  readonly judge?: RunTotals;
}

/** A suite may also hold plain unit tests. */
export const isAboutAgent = ({ runs, search }: { runs: readonly unknown[]; search?: RunTotals }): boolean =>
  runs.length > 0 || search !== undefined;

/** One run of an agent, with its verdict. */
export interface RunResult {
  /** In its stored form: `fromStored` gives back its dates and sets. `trace.rules` holds the violations. */
  readonly trace: Trace;
  /** `null` where nothing judged it, or its check could not tell. */
  readonly verdict: 'passed' | 'failed' | null;
  /** Whether the verdict is the run's own, as a trial's is, or that of the whole test. */
  readonly judgedBy: 'run' | 'test';
  /** Which try of the test made it, counted from 1. */
  readonly attempt: number;
  /** Set for a run of an evaluation. */
  readonly case?: CaseNote & {
    /** The place of its variant among those of the test, from 0. */
    readonly column: number;
  };
}

/** Runs that are counted together. */
export interface RunTotals {
  readonly runs: number;
  readonly costUsd: Sum;
  /** How many calls each rule applied to. */
  readonly rules: readonly { readonly rule: string; readonly triggered: number }[];
}

/** A sum over the runs in which something was measured. */
export interface Sum {
  /** `null` where it was measured in none. */
  readonly total: number | null;
  /** How many runs that leaves out. */
  readonly unmeasured: number;
  /** Set where a run that it counts is known to have used more than it states. */
  readonly isLowerBound?: true;
}

/** The summary figures of some runs: one test's, or a whole suite's. `figuresOf` in figures.ts makes them. */
export interface Figures {
  readonly runs: number;
  readonly passed: number;
  readonly failed: number;
  readonly costUsd: Sum;
  /** Input and output together. */
  readonly tokens: Sum;
  readonly durationMs: Sum;
}

/** What the baseline keeps of one test. */
export interface Profile {
  /** `exact` where every run was scripted or replayed, and `sampled` otherwise. */
  readonly kind: 'exact' | 'sampled';
  readonly runs: number;
  /** Independent verdicts: runs that share their test's verdict count once. */
  readonly passed: number;
  readonly failed: number;
  readonly costUsd: Spread | null;
  readonly tokens: Spread | null;
  readonly steps: Spread | null;
  /** Each distinct order of tools. A nested list holds concurrent calls. */
  readonly paths: readonly (readonly (string | readonly string[])[])[];
  /** Where the test holds an evaluation. */
  readonly cases?: readonly CaseProfile[];
}

/** What the baseline keeps of one case, for one variant. */
export interface CaseProfile {
  readonly id: string;
  readonly variant: string;
  readonly runs: number;
  readonly passed: number;
  readonly failed: number;
  /** The mean of each score, or `null` where a run's is unknown. */
  readonly scores: Readonly<Record<string, number | null>>;
}

/** An amount for each run, over the runs in which it was measured. */
export interface Spread {
  readonly measured: number;
  readonly mean: number;
  readonly p90: number;
}

/** Results beside the baseline. */
export interface Comparison {
  /** Each test that has runs now, or had them in the baseline. */
  readonly tests: readonly TestComparison[];
}

export interface TestComparison {
  readonly file: string;
  readonly name: string;
  /** `null` for a new test. */
  readonly baseline: Profile | null;
  /** `null` for a test that made no runs this time. */
  readonly current: Profile | null;
  /** Set where the test was renamed or deleted, as opposed to skipped or filtered out. */
  readonly isGone?: boolean;
  /** The names of the cases that the baseline has, and its evaluation no longer does. */
  readonly goneCases?: readonly string[];
  /** In words, one sentence each. Any of these fails the build. */
  readonly regressions: readonly string[];
  /** Changes that do not fail the build, such as a new tool in live runs. */
  readonly notes: readonly string[];
}
