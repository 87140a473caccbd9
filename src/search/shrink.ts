import { now } from '../util/clock.ts';
import type { Case, Parts } from './case-runner.ts';
import type { CaseResult, Evaluator } from './evaluator.ts';
import type { DrawFactory } from './source.ts';

const MOST_RUNS = 2000;
/** Each run of an agent that hangs lasts until its time limit. */
const MOST_MS = 20_000;

/** In the order in which they are shrunk: simplifying an early one often removes the need for a later one. */
const PARTS: readonly (keyof Parts)[] = ['order', 'faults', 'followUps', 'script', 'stubs', 'input'];

const FIRST_TO_LAST: readonly number[] = [];
const LAST_TO_FIRST = Array.from({ length: 64 }, (_, place) => 64 - place);
/** From the simplest: tools left alone, then held and let go in a fixed order. */
const PLAIN_ORDERS = [undefined, FIRST_TO_LAST, LAST_TO_FIRST];

/** The simpler values for a random order are the plain ones. */
export function orderDraw(order: () => Parts['order']): DrawFactory<Parts['order']> {
  return () => {
    const value = order();
    const rank = PLAIN_ORDERS.findIndex((plain) => plain === value);
    const simpler = PLAIN_ORDERS.slice(0, rank === -1 ? undefined : rank).map((plain) => orderDraw(() => plain));
    const others = value === undefined ? [] : PLAIN_ORDERS.slice(1).map((plain) => orderDraw(() => plain));
    return { value, simpler: () => simpler, forOtherCalls: () => others };
  };
}

/** Makes a failing case as simple as it can while it fails in the same way. */
export class Shrinker {
  best: CaseResult;
  /** Whether there were simpler cases left to try when it had to stop. */
  wasCutShort = false;
  private runs = 0;
  private readonly evaluator: Evaluator;
  private readonly mustStop: () => boolean;

  constructor(found: CaseResult, evaluator: Evaluator, mustStop: () => boolean) {
    const deadline = now() + MOST_MS;
    this.best = found;
    this.evaluator = evaluator;
    this.mustStop = () => (this.wasCutShort ||= this.runs >= MOST_RUNS || now() > deadline || mustStop());
  }

  async shrink(): Promise<void> {
    for (let before; before !== this.best;) {
      before = this.best;
      for (const part of PARTS) while (await this.simplify(part));
      if (before === this.best && this.best.failure!.kind !== 'limit') await this.takeShortcut();
    }
  }

  private async simplify(part: keyof Parts): Promise<boolean> {
    const { case: current, drawn, trace, failure } = this.best;
    const mostCalls = failure!.kind === 'limit' || part === 'input' ? Infinity : trace.toolCalls.length;
    const changes: Partial<Case>[] = [
      {},
      ...(part === 'order' ? [] : Array.from(drawn.order.forOtherCalls?.() ?? [], (order) => ({ order }))),
      ...(part === 'script' ? Array.from(drawn.faults.forOtherCalls?.() ?? [], (faults) => ({ faults })) : []),
    ];
    for (const draw of drawn[part].simpler()) {
      for (const change of changes) {
        if (this.mustStop()) return false;
        if (await this.adopt({ ...current, ...change, [part]: draw }, mostCalls)) return true;
      }
    }
    return false;
  }

  private async takeShortcut(): Promise<void> {
    const { case: current, drawn, trace } = this.best;
    for (const part of PARTS) {
      for (const draw of drawn[part].shortcuts?.(trace) ?? []) {
        if (this.mustStop() || (await this.adopt({ ...current, [part]: draw }, trace.toolCalls.length - 1))) return;
      }
    }
  }

  private async adopt(candidate: Case, mostCalls: number): Promise<boolean> {
    this.runs++;
    const result = await this.evaluator.evaluate(candidate);
    const isBetter = failsAlike(result, this.best) && result.trace.toolCalls.length <= mostCalls;
    if (isBetter) this.best = result;
    return isBetter;
  }
}

export function failsAlike({ failure: a }: CaseResult, { failure: b }: CaseResult): boolean {
  return a !== undefined && a.kind === b?.kind && a.signature === b.signature;
}
