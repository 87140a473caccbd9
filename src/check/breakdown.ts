import { sumOfKnown } from '../collector/metrics.ts';
import type { ModelCall, Trace } from '../trace/trace.ts';
import { count, duration } from '../util/format.ts';
import { firstFew, type Mark } from './verdict.ts';

/** Where a run's money, tokens, steps or time went. */
export interface Breakdown {
  details: string[];
  marks: Mark[];
  showTime?: boolean;
}

export function callsByTool(trace: Trace): Breakdown {
  const calls = totalsBy(
    trace.toolCalls,
    (call) => call.name,
    () => 1,
  );
  return { details: firstFew(calls, ({ label, amount }) => `${label}: ${count(amount, 'call')}`), marks: [] };
}

export function timeByCall(trace: Trace): Breakdown {
  const all = [...trace.modelCalls, ...trace.toolCalls];
  const totals = totalsBy(
    all,
    (call) => ('name' in call ? call.name : (call.model ?? 'model')),
    (call) => call.durationMs,
  );
  const slowest = largest(all, (call) => call.durationMs);
  const place = slowest && ('name' in slowest ? { call: trace.toolCalls.indexOf(slowest) } : { step: slowest.step });
  return {
    details: firstFew(totals, ({ label, amount, items }) => `${label}: ${duration(amount)} in ${count(items, 'call')}`),
    marks: place ? [{ ...place, note: 'slowest' }] : [],
    showTime: true,
  };
}

/** Totals by model, and by the tool inside which it was called. */
export function bySpender(
  trace: Trace,
  amountOf: (call: ModelCall) => number | null,
  show: (amount: number) => string,
  note: string,
): Breakdown {
  const toolOf = new Map(trace.toolCalls.map((call) => [call.id, call.name]));
  const spender = ({ model, parentId }: ModelCall): string =>
    `${model ?? 'unnamed model'}${parentId === null ? '' : ` inside ${toolOf.get(parentId)}`}`;
  const totals = totalsBy(trace.modelCalls, spender, amountOf);
  const sum = sumOfKnown(totals.map(({ amount }) => amount)) || 1;
  const top = largest(trace.modelCalls, amountOf);
  return {
    details: firstFew(totals, ({ label, amount, items }) => {
      return `${label}: ${show(amount)} (${Math.round((100 * amount) / sum)}%) in ${count(items, 'step')}`;
    }),
    marks: top ? [{ step: top.step, note }] : [],
  };
}

function totalsBy<Item>(
  items: readonly Item[],
  labelOf: (item: Item) => string,
  amountOf: (item: Item) => number | null,
): { label: string; amount: number; items: number }[] {
  const totals = new Map<string, { label: string; amount: number; items: number }>();
  for (const item of items) {
    const amount = amountOf(item);
    if (amount === null) continue;
    const label = labelOf(item);
    const total = totals.get(label) ?? { label, amount: 0, items: 0 };
    totals.set(label, { label, amount: total.amount + amount, items: total.items + 1 });
  }
  return [...totals.values()].sort((a, b) => b.amount - a.amount);
}

export function largest<Item>(items: readonly Item[], amountOf: (item: Item) => number | null): Item | undefined {
  let top;
  let most = -1;
  for (const item of items) {
    const amount = amountOf(item) ?? -1;
    if (amount > most) [top, most] = [item, amount];
  }
  return top;
}
