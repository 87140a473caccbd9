import type * as fc from 'fast-check';
import { UsageError } from '../errors/errors.ts';
import { CALLER, type HarnessOptions, type Settings } from '../harness/options.ts';
import { preview } from '../redact/preview.ts';
import type { Run } from '../runtime/run.ts';
import { nextTurn, waitAtMost } from '../util/timers.ts';
import { isList, isPromise } from '../util/values.ts';
import { Dice } from './dice.ts';

/** A fast-check scheduler, or call numbers as the timeline shows them. Calls that a list leaves out finish last. */
export type FinishOrder = fc.Scheduler | readonly number[];

/** How long a tool's body is waited for, where it may itself be waiting for something that is held back. */
const BODY_WAIT_MS = 50;

/** Overrides for one run that decide the order in which tools that are under way together finish. */
export function finishOrder(order: FinishOrder): HarnessOptions {
  assertOrder(order);
  const overrides: Settings = { [CALLER]: { plugin: (run) => holdTools(run, order) } };
  return overrides;
}

export function assertOrder(order: FinishOrder): void {
  if (isList(order) ? order.every(Number.isInteger) : typeof order?.schedule === 'function') return;
  throw new UsageError(`An order must be a list of call numbers or a scheduler, but is ${preview(order)}.`);
}

/** Holds back the outcome of each asynchronous tool. Whenever the agent has come to rest, one is let through. */
export function holdTools(run: Run, order: FinishOrder | Dice, callsBefore = 0): void {
  const held = new Map<number, () => Promise<void>>();
  let releasing: Promise<void> | undefined;
  let chosen = 0;

  async function choose(): Promise<number> {
    if (isList(order)) return order.find((number) => held.has(number)) ?? Math.min(...held.keys());
    if (order instanceof Dice) return order.pick([...held.keys()])!;
    await order.waitOne();
    await nextTurn();
    return chosen;
  }

  async function releaseAll(): Promise<void> {
    for (await nextTurn(); held.size > 0; await nextTurn()) {
      const number = await choose();
      const release = held.get(number);
      held.delete(number);
      await release?.();
    }
    releasing = undefined;
  }

  run.gate.use('scheduler', ({ call, isAsync }, proceed) => {
    let outcome;
    try {
      outcome = proceed();
    } catch (error) {
      // An injected fault is thrown at once, and that a tool fails late is as much an order as any other.
      if (!isAsync) throw error;
      outcome = Promise.reject(error);
    }
    if (!isPromise(outcome) && !isAsync) return outcome;
    const pending = Promise.resolve(outcome);
    pending.catch(() => {});
    const number = callsBefore + call.index + 1;
    if ('schedule' in order) void order.schedule(Promise.resolve(), call.name).then(() => (chosen = number));
    releasing ??= releaseAll();

    return new Promise((resolve) => {
      held.set(number, async () => {
        resolve(pending);
        const hasInnerCalls = run.collector.calls.some((entry) => entry.parent === call);
        if (held.size > 0 && !hasInnerCalls) await waitAtMost(pending, BODY_WAIT_MS);
      });
    });
  });
}
