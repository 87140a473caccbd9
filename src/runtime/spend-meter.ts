import { cost } from '../check/measures.ts';
import { roundCost } from '../collector/usage.ts';
import type { Trace } from '../trace/trace.ts';
import type { Run } from './run.ts';

/** Where spend is added up. `NaN` is a charge of unknown size, and makes the total unknown. */
export interface Ledger {
  add(usd: number): void;
  total(): number;
}

export interface MeterOptions {
  limitUsd: number;
  /** Whether scripted and replayed calls count, at what they would have cost. */
  countsDoubles: boolean;
  /** Whether a live run that completes with no model call leaves the spend unknown, since one may have gone unseen. */
  expectsModelCalls?: boolean;
  /** The error for a limit that is spent. */
  spent(usd: number): Error;
  /** The error for spend that cannot be counted. `why` is absent where another process met it. */
  uncountable(why: string | undefined): Error;
  /** Defaults to one in memory. */
  ledger?: Ledger;
}

/** The gap that a harness leaves in the run around it. Its spend is counted all the same, as an inner run's. */
export const INNER_HARNESS =
  'another harness ran inside this run, and kept its calls to itself. Call the inner agent itself, not its harness.';

/** Counts what runs spend, whichever way it is reported. Every limit, budget and cap on cost is one of these. */
export class SpendMeter {
  readonly #options: MeterOptions;
  readonly #ledger: Ledger;
  /** For each run, why a call of it has no cost. A total that it reports at its end may yet make up for that. */
  readonly #runs = new WeakMap<Run, { doubt?: string | undefined }>();
  #doubt: string | undefined;

  constructor(options: MeterOptions) {
    this.#options = options;
    let total = 0;
    this.#ledger = options.ledger ?? { add: (usd) => void (total += usd), total: () => total };
  }

  /** `null` where some spend could not be counted. */
  get spentUsd(): number | null {
    const total = this.#ledger.total();
    return Number.isNaN(total) ? null : roundCost(total);
  }

  /** Why no more may be spent, by any run or by this one. */
  refusal(run?: Run): Error | undefined {
    const { spentUsd } = this;
    if (this.#options.limitUsd === Infinity) return undefined;
    if (spentUsd !== null && spentUsd >= this.#options.limitUsd) return this.#options.spent(spentUsd);
    const doubt = run && this.#runs.get(run)?.doubt;
    return spentUsd === null || doubt ? this.#options.uncountable(doubt ?? this.#doubt) : undefined;
  }

  /** For one run's own limit: stops it after the call that goes over, or that cannot be counted. */
  limit(run: Run): void {
    this.#count(run, () => {
      const isOver = this.spentUsd! > this.#options.limitUsd || this.#runs.get(run)!.doubt !== undefined;
      if (isOver) run.stop(this.refusal(run)!, 'aborted');
    });
  }

  /** For a budget that runs share: once it is spent, no run starts that could spend more, and none asks a model. */
  guard(run: Run): void {
    if (this.#runs.has(run)) return;
    const stopIfSpent = (): void => {
      const refusal = this.refusal(run);
      if (refusal) run.stop(refusal, 'aborted');
    };
    // A side run, such as a check, may well ask no model.
    if (run.role !== 'side' && (this.#options.countsDoubles || !run.modelDouble)) stopIfSpent();
    run.on('liveRequest', () => {
      stopIfSpent();
      if (run.stopped) throw run.stopped.error;
    });
    // An agent that reports its own calls sends no request that could be refused. It is stopped at one too many.
    let steps = 0;
    run.on('event', (event) => {
      const isNew = steps < (steps = run.collector.steps);
      if (isNew && event.type === 'model-call' && event.witness !== 'wire' && this.#counts(run)) stopIfSpent();
    });
    this.#count(run);
  }

  #counts({ collector }: Run): boolean {
    return this.#options.countsDoubles || collector.source === 'live';
  }

  #count(run: Run, afterCharge?: () => void): void {
    const state: { doubt?: string | undefined } = {};
    this.#runs.set(run, state);
    let steps = 0;
    let ofCalls = 0;
    let charged = 0;
    /** What a run spends never falls, and its reported total is never added to its calls. */
    const raiseTo = (usd: number): void => {
      if (usd > charged) this.#ledger.add(usd - charged);
      charged = Math.max(charged, usd);
    };

    run.on('event', (event) => {
      const { collector } = run;
      const reportsTotal = event.type === 'run-end' && Boolean(event.usage ?? event.costUsd);
      if (steps === collector.steps && !reportsTotal) return;
      while (steps < collector.steps) {
        const { costUsd } = collector.modelCall(++steps)!;
        if (this.#counts(run)) ofCalls += costUsd ?? 0;
        if (costUsd === null && collector.source === 'live') state.doubt ??= cost.read(collector.trace()).doubt;
      }
      const total = reportsTotal && this.#counts(run) ? collector.trace().metrics.costUsd : null;
      if (total !== null) state.doubt = undefined;
      raiseTo(Math.max(ofCalls, total ?? 0));
      afterCharge?.();
    });
    run.on('innerRun', (inner) => this.#runs.has(inner) || this.#count(inner, afterCharge));
    run.on('trace', (trace) => {
      if (trace.source !== 'live' || !this.#isUncounted(trace)) return;
      this.#doubt ??= cost.read(trace).doubt;
      this.#ledger.add(NaN);
    });
  }

  #isUncounted({ metrics, modelCalls, gaps, status }: Trace): boolean {
    if (metrics.costUsd !== null) return false;
    const lacking = gaps.filter(({ missing }) => missing === 'usage');
    if (modelCalls.some(({ costUsd }) => costUsd === null) || metrics.inputTokens !== null) return true;
    if (lacking.length > 0) return lacking.some(({ reason }) => reason !== INNER_HARNESS);
    return this.#options.expectsModelCalls === true && status === 'completed';
  }
}
