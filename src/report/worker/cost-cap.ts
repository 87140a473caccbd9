import { appendFileSync, closeSync, openSync, readSync, statSync } from 'node:fs';
import { roundCost } from '../../collector/usage.ts';
import { CannotTellError } from '../../errors/errors.ts';
import type { RunHook } from '../../runtime/run.ts';
import { dollars } from '../../util/format.ts';
import type { Cap } from './channel.ts';

/** Spend that all workers share. Each charge is one appended line, which the system writes whole. */
class Ledger {
  private readonly path: string;
  private offset = 0;
  private spent = 0;

  constructor(path: string) {
    this.path = path;
  }

  /** NaN is a charge of unknown size, and makes the total unknown for everyone. */
  charge(usd: number): void {
    if (usd !== 0) appendFileSync(this.path, `${usd}\n`);
  }

  total(): number {
    const fresh = Buffer.alloc(statSync(this.path).size - this.offset);
    const file = openSync(this.path, 'r');
    readSync(file, fresh, { position: this.offset });
    closeSync(file);
    const lines = fresh.toString('latin1', 0, fresh.lastIndexOf('\n') + 1);
    this.offset += lines.length;
    for (const line of lines.split('\n')) this.spent += Number(line);
    return roundCost(this.spent);
  }
}

/** Charges each live model call to the suite, and stops live runs once the cap is spent. */
export function costCap({ usd, ledger: path }: Cap, onStop: (reason: string) => void): RunHook {
  const ledger = new Ledger(path);

  function refusal(): Error | undefined {
    const spent = ledger.total();
    if (spent < usd) return undefined;
    const cap = `the suite's cost cap of ${dollars(usd)} (\`maxCostUsd\`)`;
    const reason = Number.isNaN(spent)
      ? `${cap} cannot count a model call that has no price or no usage. Give the harness \`prices\`.`
      : `${cap} is spent.`;
    onStop(reason);
    return new CannotTellError(reason);
  }

  return (run) => {
    const { builder } = run;
    let priced = 0;
    let charged = 0;
    const stopIfSpent = (): void => {
      const error = refusal();
      if (error) run.stop(error, 'aborted');
    };

    // An agent that reports its own calls passes no gate, so it is not started at all.
    if (!run.modelDouble) stopIfSpent();
    run.liveGates.push(() => {
      stopIfSpent();
      if (run.stopped) throw run.stopped.error;
    });
    run.watch(() => {
      for (; priced < builder.models.entries.length; priced++) {
        const costUsd =
          builder.source === 'live' ? (builder.modelCall(builder.models.entries[priced]!).costUsd ?? 0) : 0;
        ledger.charge(costUsd);
        charged += costUsd;
      }
    });
    // Only now is it known whether the run reported a total of its own.
    return ({ source, metrics, modelCalls }) => {
      if (source !== 'live') return;
      if (metrics.costUsd !== null) ledger.charge(Math.max(0, roundCost(metrics.costUsd - charged)));
      else if (metrics.inputTokens !== null || modelCalls.some((call) => call.costUsd === null && !call.error)) {
        ledger.charge(NaN);
      }
    };
  };
}
