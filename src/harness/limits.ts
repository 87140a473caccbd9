import { clearTimeout, setTimeout } from 'node:timers';
import { roundCost } from '../collector/usage.ts';
import { CannotTellError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import type { Run } from '../runtime/run.ts';
import { now } from '../util/clock.ts';
import { count, dollars, duration } from '../util/format.ts';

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

/** Watches a run. Returns a function that cancels its timer. */
export function enforceLimits(run: Run, limits: Limits = {}): () => void {
  const { costUsd = Infinity, toolCalls = 10_000, modelCalls = 500, ms = Infinity } = limits;
  const { tools, models } = run.builder;
  const stop = (limit: keyof Limits, shown: string): void =>
    run.stop(new LimitError(`The run was stopped at its limit of ${shown}. \`limits.${limit}\` sets it.`), 'aborted');
  const deadline = now() + ms;
  let requests = 0;
  let priced = 0;
  let spent = 0;

  run.watch((event) => {
    if (tools.entries.length > toolCalls) stop('toolCalls', count(toolCalls, 'tool call'));
    // An agent that only ever awaits settled promises never lets the timer fire.
    if (ms !== Infinity && now() > deadline) stop('ms', duration(ms));
    if (!event) return;

    if (event.type === 'model-start' && event.witness === 'wire') requests++;
    const announced = event.type === 'model-start' && event.witness === 'framework' ? 1 : 0;
    if (Math.max(requests, models.entries.length + announced) > modelCalls)
      stop('modelCalls', count(modelCalls, 'model call'));
    if (costUsd === Infinity) return;

    for (; priced < models.entries.length; priced++) {
      const call = run.builder.modelCall(models.entries[priced]!);
      // A cap that cannot count is no cap, but a script spends nothing.
      if (call.costUsd === null && run.builder.source === 'live') {
        const why = call.usage ? `the model "${call.model}" has no price` : 'it reported no usage';
        run.stop(new CannotTellError(`\`limits.costUsd\` cannot count step ${call.step}, because ${why}.`), 'aborted');
      }
      spent = roundCost(spent + (call.costUsd ?? 0));
    }
    const reported = event.type === 'run-end' ? (event.costUsd ?? 0) : 0;
    if (Math.max(spent, reported) > costUsd) stop('costUsd', dollars(costUsd));
  });

  const timer = ms <= LONGEST_TIMER_MS ? setTimeout(() => stop('ms', duration(ms)), ms) : undefined;
  return () => clearTimeout(timer);
}
