import { roundCost } from '../collector/usage.ts';
import { CannotTellError, UsageError } from '../errors/errors.ts';
import { assertAmount, assertOneOf } from '../errors/options.ts';
import { excerpt } from '../redact/preview.ts';
import { type Trace, wasStopped } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { isList } from '../util/values.ts';
import { largest } from './breakdown.ts';
import type { Measure } from './measures.ts';
import type { Explanation, Verdict } from './verdict.ts';

const total = (amounts: number[]): number => roundCost(amounts.reduce((sum, amount) => sum + amount, 0));

/** Each grows with every amount, so lower bounds on the amounts give a lower bound on the result. */
const AGGREGATES = {
  max: (amounts: number[]): number => amounts.reduce((a, b) => Math.max(a, b)),
  mean: (amounts: number[]): number => roundCost(total(amounts) / amounts.length),
  total,
  p95: (amounts: number[]): number => amounts.toSorted((a, b) => a - b)[Math.ceil((95 * amounts.length) / 100) - 1]!,
};

/** How a list of runs becomes one figure. `p95` is by nearest rank. */
export type Aggregate = keyof typeof AGGREGATES;

/** The figures of a stopped run show only how far it was let go. */
function whyCutShort(trace: Trace): string | undefined {
  if (!wasStopped(trace)) return undefined;
  const cause = trace.error ? ` ${excerpt(trace.error.message.split('\n')[0]!, 200)}` : '';
  return `the run was stopped, so what it would have used in all is not known.${cause}`;
}

/** Whether a measure is strictly under the limit. A known part that is already over settles it. */
export function checkBudget(runs: Trace | readonly Trace[], measure: Measure, limit: unknown, of?: unknown): Verdict {
  assertAmount(limit, 'The limit');
  if (isList(runs) && of === undefined) {
    throw new UsageError("On a list of traces, say which figure to limit: { of: 'max' | 'mean' | 'total' | 'p95' }.");
  }
  const aggregate = of ?? 'max';
  assertOneOf(aggregate, Object.keys(AGGREGATES) as Aggregate[], 'of');

  const traces: readonly Trace[] = isList(runs) ? runs : [runs];
  const all = traces.map((trace, index) => {
    const { amount, doubt } = measure.read(trace);
    return { amount, doubt: whyCutShort(trace) ?? doubt, trace, run: `run ${index + 1}` };
  });
  const measured = all.filter(({ trace }) => wasStopped(trace) || !measure.omits?.(trace));
  const readings = measured.length > 0 ? measured : all;
  const amount = AGGREGATES[aggregate](readings.map((reading) => reading.amount));
  const unsure = readings.find((reading) => reading.doubt !== undefined);
  const pass = amount < limit;
  if (pass && unsure) throw new CannotTellError(`${isList(runs) ? `in ${unsure.run}, ` : ''}${unsure.doubt}`);

  const explain = (): Explanation => {
    const top = largest(readings, (reading) => reading.amount)!;
    const { details, ...view } = measure.breakdown(top.trace);
    const subject = isList(runs) ? `${measure.name} (${aggregate} of ${count(readings.length, 'run')})` : measure.name;
    const bound = `${pass ? 'at least' : 'under'} ${measure.show(limit)}`;
    const highest = isList(runs) ? [`Highest is ${top.run}, at ${measure.show(top.amount)}:`] : [];
    return {
      summary: `Expected ${subject} to be ${bound}, but it is ${unsure ? 'at least ' : ''}${measure.show(amount)}.`,
      details: [...highest, ...details],
      views: [{ trace: top.trace, ...view }],
    };
  };
  return { pass, explain };
}
