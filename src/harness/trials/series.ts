import { sumOfAll } from '../../collector/metrics.ts';
import { roundCost } from '../../collector/usage.ts';
import { CannotTellError, isCannotTell, UsageError } from '../../errors/errors.ts';
import { assertAmount, assertFunction, assertInteger, assertOptions } from '../../errors/options.ts';
import { preview } from '../../redact/preview.ts';
import type { Run, RunPlugin } from '../../runtime/run.ts';
import { SpendMeter } from '../../runtime/spend-meter.ts';
import type { ToolSet } from '../../runtime/tool-set.ts';
import { isTrace, type Trace } from '../../trace/trace.ts';
import { dollars } from '../../util/format.ts';
import { isRecord } from '../../util/values.ts';
import { CALLER, HARNESS_OPTIONS, type HarnessOptions, type Settings } from '../options.ts';

/** Options for repeated runs. Any option of the harness can be overridden too; `trial` numbers the first run. */
export interface TrialOptions<Tools = ToolSet> extends HarnessOptions<Tools> {
  /** How many runs may be under way at once. Defaults to 4. */
  concurrency?: number | undefined;
  /** Dollars for all the runs together. Once they are spent, no run starts and no live request is sent. */
  budgetUsd?: number | undefined;
  /** Called as each run ends. */
  onProgress?: ((progress: TrialProgress) => void) | undefined;
  /** Stops the runs under way, and starts no more. */
  signal?: AbortSignal | undefined;
}

/** How far a series of trials has come. */
export interface TrialProgress {
  readonly done: number;
  /** The most runs that there can be. */
  readonly total: number;
  /** Of the runs that are done, or `null` if one has no cost. */
  readonly costUsd: number | null;
  /** The run that has just ended. */
  readonly trace: Trace;
}

const SERIES_OPTIONS = ['concurrency', 'budgetUsd', 'onProgress', 'signal'];

/** Refuses a key that is neither the series', nor the harness's, nor one of `more`. */
export function assertTrialOptions(options: unknown, more: readonly string[], owner: string): void {
  assertOptions(options, [...more, ...SERIES_OPTIONS, ...HARNESS_OPTIONS], owner);
}

export interface Runnable {
  readonly options?: HarnessOptions;
  tryRun(input: unknown, overrides?: HarnessOptions): Promise<Trace>;
}

/** Refuses anything but a harness. `what` is its place in the call, as "the reference" is. */
export function assertAgent(value: unknown, what?: string): asserts value is Runnable {
  if (isRecord(value) && typeof value.tryRun === 'function') return;
  const stranger = [value].flat().some(isTrace)
    ? 'what it ran. For a list of traces, use toPassAtRate'
    : preview(value, 60);
  throw new UsageError(`Expected an agent made by \`harness\`${what ? ` as ${what}` : ''}, but received ${stranger}.`);
}

/** What one run of a series is of. */
export interface Subject {
  agent: Runnable;
  input: unknown;
  /** Laid over the options of the series. */
  overrides?: HarnessOptions;
  /** Keep its recording apart from others of the same input. */
  recordingKeys?: readonly string[] | undefined;
}

/** Runs that share a budget, and stop together. */
export class TrialSeries {
  readonly concurrency: number;
  private readonly start: (subject: Subject, place: number, plugin: RunPlugin) => Promise<Trace>;
  private readonly report: (trace: Trace) => void;
  private readonly meter: SpendMeter;
  private readonly signals: AbortSignal[];
  private readonly active = new Set<Run>();
  private stopped: Error | undefined;

  constructor(total: number, options: TrialOptions, ended?: AbortSignal) {
    const { concurrency = 4, budgetUsd = Infinity, onProgress, signal, trial = 1, ...overrides } = options;
    assertInteger(concurrency, 'concurrency', 1);
    assertAmount(budgetUsd, 'budgetUsd');
    assertInteger(trial, 'trial', 1);
    if (onProgress !== undefined) assertFunction(onProgress, 'onProgress');
    if (signal !== undefined && typeof signal?.addEventListener !== 'function') {
      throw new UsageError(`signal must be an AbortSignal, but is ${preview(signal)}.`);
    }

    this.concurrency = concurrency;
    this.meter = new SpendMeter({
      limitUsd: budgetUsd,
      countsDoubles: true,
      expectsModelCalls: true,
      spent: (usd) =>
        new CannotTellError(`the trials have spent ${dollars(usd)}, and \`budgetUsd\` is ${dollars(budgetUsd)}.`),
      uncountable: (why) => new CannotTellError(`\`budgetUsd\` cannot count the spend, because ${why}`),
    });
    this.signals = [signal, ended].filter((one) => one !== undefined);
    this.start = ({ agent, input, overrides: own, recordingKeys }, place, plugin) => {
      const settings: Settings = { ...overrides, ...own, trial: trial + place, [CALLER]: { plugin, recordingKeys } };
      return agent.tryRun(input, settings);
    };
    let done = 0;
    let spent: number | null = 0;
    this.report = (trace) => {
      spent = sumOfAll([spent, trace.metrics.costUsd]);
      onProgress?.({ done: ++done, total, costUsd: spent === null ? null : roundCost(spent), trace });
    };
  }

  /** Does `work`, which calls `run`, and heeds the signals meanwhile. */
  async during<Result>(work: () => Promise<Result>): Promise<Result> {
    const abort = (): void => this.stop(new CannotTellError('the trials were stopped by their signal.'));
    for (const signal of this.signals) {
      if (signal.aborted) abort();
      signal.addEventListener('abort', abort);
    }
    try {
      return await work();
    } finally {
      for (const signal of this.signals) signal.removeEventListener('abort', abort);
    }
  }

  /**
   * Does `work` for each place from 0 to `count`, several at once, and gives the results in order. If it rejects, the
   * error has the finished runs as `.traces`.
   */
  async map<Result>(
    count: number,
    work: (place: number) => Promise<Result>,
    traceOf: (result: Result) => Trace,
  ): Promise<Result[]> {
    const results: Result[] = [];
    const failures: unknown[] = [];
    let next = 0;

    // After a failure the runs under way are left to finish: they are paid for, and may be half recorded.
    const worker = async (): Promise<void> => {
      try {
        while (next < count && failures.length === 0) {
          const place = next++;
          results[place] = await work(place);
        }
      } catch (error) {
        failures.push(error);
      }
    };
    await this.during(() => Promise.all(Array.from({ length: Math.min(this.concurrency, count) }, worker)));
    if (failures.length === 0) return results;

    const finished = results.filter(Boolean).map(traceOf);
    const [failure] = failures;
    const error = isCannotTell(failure)
      ? new CannotTellError(`${failure.reason}\n${finished.length} of ${count} trials had finished.`)
      : failure;
    if (isRecord(error)) Reflect.defineProperty(error, 'traces', { value: finished, configurable: true });
    throw error;
  }

  /** Runs the subject's trial at this place, from 0. Rejects if anything but its agent or its limits ended it. */
  async run(subject: Subject, place: number): Promise<Trace> {
    const refusal = this.stopped ?? this.meter.refusal();
    if (refusal) throw refusal;
    let started: Run | undefined;
    try {
      const trace = await this.start(subject, place, (run) => {
        this.active.add((started = run));
        this.meter.guard(run);
      });
      const stop = started?.stopped?.error;
      if (stop && stop.name !== 'LimitError') throw stop;
      this.report(trace);
      return trace;
    } finally {
      this.active.delete(started!);
    }
  }

  /** Stops the runs under way, and refuses new ones. The first reason stands. */
  stop(reason: Error): void {
    this.stopped ??= reason;
    for (const run of this.active) run.stop(this.stopped, 'aborted');
  }
}
