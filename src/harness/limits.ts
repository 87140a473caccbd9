import { CannotTellError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import type { RunPlugin } from '../runtime/run.ts';
import { SpendMeter } from '../runtime/spend-meter.ts';
import { now } from '../util/clock.ts';
import { count, dollars, duration } from '../util/format.ts';
import { clearTimeout, setTimeout } from '../util/timers.ts';

/** Going past any of these stops the run. `Infinity` lifts one. */
export interface Limits {
  costUsd?: number | undefined;
  /** Defaults to 10,000. */
  toolCalls?: number | undefined;
  /** Requests, whether or not they were answered. Defaults to 500. */
  modelCalls?: number | undefined;
  ms?: number | undefined;
}

/** A run was stopped at one of its limits. */
export class LimitError extends Error {
  override name = 'LimitError';
}

/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function assertLimits(limits: unknown): void {
  assertOptions(limits, ['costUsd', 'toolCalls', 'modelCalls', 'ms'], 'limits');
  for (const [name, limit] of Object.entries(limits ?? {}))
    if (limit !== undefined) assertAmount(limit, `limits.${name}`);
}

/** Stops a run at its limits. */
export function enforceLimits(limits: Limits = {}): RunPlugin {
  const { costUsd = Infinity, toolCalls = 10_000, modelCalls = 500, ms = Infinity } = limits;
  return (run) => {
    const stop = (limit: keyof Limits, shown: string): void => run.stop(limitError(limit, shown), 'aborted');
    const timer = ms <= LONGEST_TIMER_MS ? setTimeout(() => stop('ms', duration(ms)), ms) : undefined;
    let deadline = now() + ms;
    let requests = 0;

    run.on('event', (event) => {
      const { calls, steps } = run.collector;
      if (calls.length > toolCalls) stop('toolCalls', count(toolCalls, 'tool call'));
      // An agent that only ever awaits settled promises never lets the timer fire.
      if (now() > deadline) stop('ms', duration(ms));

      const startedBy = event.type === 'model-start' ? event.witness : undefined;
      if (startedBy === 'wire') requests++;
      if (Math.max(requests, steps + (startedBy === 'framework' ? 1 : 0)) > modelCalls) {
        stop('modelCalls', count(modelCalls, 'model call'));
      }
    });
    run.on('return', () => {
      clearTimeout(timer);
      deadline = Infinity;
    });

    if (costUsd === Infinity) return;
    const meter = new SpendMeter({
      limitUsd: costUsd,
      countsDoubles: true,
      spent: () => limitError('costUsd', dollars(costUsd)),
      uncountable: (why) => new CannotTellError(`\`limits.costUsd\` cannot count the spend, because ${why}`),
    });
    meter.limit(run);
  };
}

const limitError = (limit: keyof Limits, shown: string): LimitError =>
  new LimitError(`The run was stopped at its limit of ${shown}. \`limits.${limit}\` sets it.`);
