import { CannotTellError, UsageError } from '../errors/errors.ts';
import { assertAmount, assertOptions } from '../errors/options.ts';
import type { Run } from '../runtime/run.ts';
import { SpendMeter } from '../runtime/spend-meter.ts';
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
export class SearchBudget {
  requests = 0;
  /** Whether it has refused anything. */
  isSpent = false;
  private readonly budget: Budget | undefined;
  private readonly meter: SpendMeter;

  constructor(budget: Budget | undefined) {
    this.budget = budget;
    const limitUsd = budget?.costUsd ?? Infinity;
    this.meter = new SpendMeter({
      limitUsd,
      countsDoubles: false,
      spent: () => this.cutShort(dollars(limitUsd)),
      uncountable: (why) =>
        this.refusal(`\`budget.costUsd\` cannot count the spend, because ${why} Or use \`budget.modelCalls\`.`),
    });
  }

  /** `null` where some reply could not be priced. */
  get spentUsd(): number | null {
    return this.meter.spentUsd;
  }

  guard(run: Run): void {
    this.meter.guard(run);
    run.on('liveRequest', () => {
      if (!this.budget) {
        throw new UsageError(
          'A request was about to go to a real model, and a search makes hundreds of runs. It was not sent. ' +
            'Pass a `script`, or allow the spending with `budget: { costUsd }` or `budget: { modelCalls }`.',
        );
      }
      const { modelCalls = Infinity } = this.budget;
      if (this.requests + 1 > modelCalls) throw this.cutShort(count(modelCalls, 'model call'));
      this.requests++;
    });
  }

  private cutShort(used: string): Error {
    return this.refusal(`the search was cut short, because its budget of ${used} is spent.`);
  }

  private refusal(reason: string): Error {
    this.isSpent = true;
    return new CannotTellError(reason);
  }
}
