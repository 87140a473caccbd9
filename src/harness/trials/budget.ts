import { cost } from '../../check/measures.ts';
import { roundCost } from '../../collector/usage.ts';
import { CannotTellError } from '../../errors/errors.ts';
import type { Run, RunHook } from '../../runtime/run.ts';
import type { Trace } from '../../trace/trace.ts';
import { dollars } from '../../util/format.ts';

/** What a series of trials has spent, the runs under way included. */
export class TrialBudget {
  private readonly limitUsd: number;
  private spentUsd = 0;
  /** Why the spend is not known. */
  private doubt: string | undefined;

  constructor(limitUsd = Infinity) {
    this.limitUsd = limitUsd;
  }

  /** Throws unless more may be spent. */
  require(): void {
    if (this.limitUsd === Infinity) return;
    if (this.spentUsd >= this.limitUsd) {
      throw new CannotTellError(
        `the trials have spent ${dollars(this.spentUsd)}, and \`budgetUsd\` is ${dollars(this.limitUsd)}.`,
      );
    }
    if (this.doubt) throw new CannotTellError(`\`budgetUsd\` cannot count the spend, because ${this.doubt}`);
  }

  /** Counts a run's replies as they come, and asks before each of its live requests. */
  watch(run: Run): ReturnType<RunHook> {
    if (this.limitUsd === Infinity) return undefined;
    const { builder } = run;
    let counted = 0;
    let priced = 0;
    const add = (usd: number): void => {
      counted += usd;
      this.spentUsd = roundCost(this.spentUsd + usd);
    };
    const settle = (trace: Trace): void => {
      const { amount, doubt } = cost.read(trace);
      add(amount - counted);
      // A script spends nothing, and neither does a run that failed before its first reply.
      if (trace.source === 'live' && (trace.modelCalls.length > 0 || trace.status === 'completed'))
        this.doubt ??= doubt;
    };

    run.watch(() => {
      for (; priced < builder.models.entries.length; priced++) {
        const { costUsd } = builder.modelCall(builder.models.entries[priced]!);
        add(costUsd ?? 0);
        if (costUsd === null && builder.source === 'live') this.doubt ??= cost.read(builder.trace()).doubt;
      }
    });
    run.liveGates.push(() => this.require());
    return settle;
  }
}
