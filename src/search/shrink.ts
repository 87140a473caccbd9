import type { Limits } from '../harness/limits.ts';
import { now } from '../util/clock.ts';
import type { Case, Parts } from './attempt.ts';
import type { FinishOrder } from './finish-order.ts';
import type { Judge, Judged } from './judge.ts';
import type { Choice } from './source.ts';

const MOST_RUNS = 2000;
/** Each run of an agent that hangs lasts until its time limit. */
const MOST_MS = 20_000;

/** What goes first takes the most with it. */
const PARTS: readonly (keyof Parts)[] = ['order', 'faults', 'script', 'stubs', 'input'];

const FIRST_TO_LAST: readonly number[] = [];
const LAST_TO_FIRST = Array.from({ length: 64 }, (_, place) => 64 - place);
/** From the simplest: tools left alone, then held and let go in a fixed order. */
const PLAIN_ORDERS = [undefined, FIRST_TO_LAST, LAST_TO_FIRST];

/** fast-check's schedulers do not shrink, so the simpler choices for one are the plain orders. */
export function orderChoice(order: () => FinishOrder | undefined): Choice<FinishOrder | undefined> {
  return () => {
    const value = order();
    const rank = PLAIN_ORDERS.findIndex((plain) => plain === value);
    const simpler = PLAIN_ORDERS.slice(0, rank === -1 ? undefined : rank).map((plain) => orderChoice(() => plain));
    return { value, simpler: () => simpler };
  };
}

/** Makes a failing case as simple as it can while it fails in the same way. */
export class Shrinker {
  best: Judged;
  /** Whether there were simpler cases left to try when it had to stop. */
  wasCutShort = false;
  private runs = 0;
  private readonly judge: Judge;
  private readonly limits: Limits;
  private readonly mustStop: () => boolean;

  constructor(found: Judged, judge: Judge, limits: Limits, mustStop: () => boolean) {
    const deadline = now() + MOST_MS;
    this.best = found;
    this.judge = judge;
    this.limits = limits;
    this.mustStop = () => (this.wasCutShort ||= this.runs >= MOST_RUNS || now() > deadline || mustStop());
  }

  async descend(): Promise<void> {
    for (let before; before !== this.best;) {
      before = this.best;
      for (const part of PARTS) while (await this.simplify(part));
      if (before === this.best && this.best.failure!.kind !== 'limit') await this.takeShortcut();
    }
  }

  private async simplify(part: keyof Parts): Promise<boolean> {
    const { case: current, taken, trace, failure } = this.best;
    const mostCalls = failure!.kind === 'limit' || part === 'input' ? Infinity : trace.toolCalls.length;
    // With other calls, a race may need another order.
    const isRace = taken.order.value !== undefined && part !== 'order';
    const orders = [current.order, ...(isRace ? PLAIN_ORDERS.slice(1).map((plain) => orderChoice(() => plain)) : [])];

    for (const choice of taken[part].simpler()) {
      for (const order of orders) {
        if (this.mustStop()) return false;
        if (await this.adopt({ ...current, order, [part]: choice }, mostCalls)) return true;
      }
    }
    return false;
  }

  private async takeShortcut(): Promise<void> {
    const { case: current, taken, trace } = this.best;
    for (const part of PARTS) {
      for (const choice of taken[part].shortcuts?.(trace) ?? []) {
        if (this.mustStop() || (await this.adopt({ ...current, [part]: choice }, trace.toolCalls.length - 1))) return;
      }
    }
  }

  private async adopt(candidate: Case, mostCalls: number): Promise<boolean> {
    this.runs++;
    const judged = await this.judge.try(candidate, this.limits);
    const isBetter = failsAlike(judged, this.best) && judged.trace.toolCalls.length <= mostCalls;
    if (isBetter) this.best = judged;
    return isBetter;
  }
}

export function failsAlike({ failure: a }: Judged, { failure: b }: Judged): boolean {
  return a !== undefined && a.kind === b?.kind && a.signature === b.signature;
}
