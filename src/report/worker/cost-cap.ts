import { appendFileSync, closeSync, openSync, readSync, statSync } from 'node:fs';
import { CannotTellError } from '../../errors/errors.ts';
import type { RunPlugin } from '../../runtime/run.ts';
import { type Ledger, SpendMeter } from '../../runtime/spend-meter.ts';
import { dollars } from '../../util/format.ts';
import type { Cap } from './channel.ts';

/** Spend that all workers share. Each charge is one appended line, which the system writes whole. */
class FileLedger implements Ledger {
  private readonly path: string;
  private offset = 0;
  private spent = 0;

  constructor(path: string) {
    this.path = path;
  }

  add(usd: number): void {
    appendFileSync(this.path, `${usd}\n`);
  }

  total(): number {
    const fresh = Buffer.alloc(statSync(this.path).size - this.offset);
    const file = openSync(this.path, 'r');
    readSync(file, fresh, { position: this.offset });
    closeSync(file);
    const lines = fresh.toString('latin1', 0, fresh.lastIndexOf('\n') + 1);
    this.offset += lines.length;
    for (const line of lines.split('\n')) this.spent += Number(line);
    return this.spent;
  }
}

/** Charges each live model call to the suite, and stops live runs once the cap is spent. */
export function costCap({ usd, ledger }: Cap, onStop: (reason: string) => void): RunPlugin {
  const refusal = (state: string): Error => {
    const reason = `the suite's cost cap of ${dollars(usd)} (\`maxCostUsd\`) ${state}`;
    onStop(reason);
    return new CannotTellError(reason);
  };
  const meter = new SpendMeter({
    limitUsd: usd,
    countsDoubles: false,
    ledger: new FileLedger(ledger),
    spent: () => refusal('is spent.'),
    uncountable: () => refusal('cannot count a model call that has no price or no usage. Give the harness `prices`.'),
  });
  return (run) => meter.guard(run);
}
