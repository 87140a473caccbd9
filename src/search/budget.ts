import { CannotTellError, UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import type { Run } from '../runtime/run.ts';
import { count, dollars } from '../util/format.ts';

/** What a whole search may spend on a real model, shrinking included. */
export interface Budget {
  /** No request is sent once this is spent, so those under way can take the total past it. */
  costUsd?: number;
  modelCalls?: number;
}

export function assertBudget(budget: unknown): void {
  assertOptions(budget, ['costUsd', 'modelCalls'], 'budget');
  if (budget === undefined) return;
  const limits = Object.entries(budget as Budget).filter(([, limit]) => limit !== undefined);
  if (limits.length === 0) throw new UsageError('budget needs costUsd, modelCalls or both.');
  for (const [name, limit] of limits) assertAmount(limit, `budget.${name}`);
}

/** Counts the live requests of all the runs of a search, and refuses those that the budget does not cover. */
export class Wallet {
  requests = 0;
  isEmpty = false;
  private readonly budget: Budget | undefined;
  private readonly open = new Set<Run>();
  private closedUsd: number | null = 0;

  constructor(budget: Budget | undefined) {
    this.budget = budget;
  }

  guard(run: Run): void {
    run.liveGates.push(() => {
      if (run.closed) throw new Error('The run that made this request has ended.');
      this.assertRoom();
      this.requests++;
      this.open.add(run);
    });
  }

  close(run: Run): void {
    if (this.open.delete(run)) this.closedUsd = withCostOf(this.closedUsd, run);
  }

  /** `null` where some reply could not be priced. */
  get spentUsd(): number | null {
    return [...this.open].reduce(withCostOf, this.closedUsd);
  }

  private assertRoom(): void {
    if (!this.budget) {
      throw new UsageError(
        'A request was about to go to a real model, and a search makes hundreds of runs. It was not sent. ' +
          'Pass a `script`, or allow the spending with `budget: { costUsd }` or `budget: { modelCalls }`.',
      );
    }
    const { costUsd = Infinity, modelCalls = Infinity } = this.budget;
    const spent = costUsd === Infinity ? 0 : this.spentUsd;
    if (spent !== null && spent < costUsd && this.requests + 1 <= modelCalls) return;
    this.isEmpty = true;
    if (spent === null) {
      throw new CannotTellError(
        '`budget.costUsd` cannot count a reply without usage or a price. Give the harness `prices`, or use `budget.modelCalls`.',
      );
    }
    const used = spent < costUsd ? count(modelCalls, 'model call') : dollars(costUsd);
    throw new CannotTellError(`the search was cut short, because its budget of ${used} is spent.`);
  }
}

function withCostOf(total: number | null, { builder }: Run): number | null {
  return builder.models.entries.reduce((sum: number | null, entry) => {
    const { costUsd } = builder.modelCall(entry);
    return sum === null || costUsd === null ? null : sum + costUsd;
  }, total);
}
