import type { ToolCall, Trace } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { listCalls } from '../called.ts';
import { UNMATCHED } from '../matching.ts';
import type { Pattern } from '../pattern.ts';
import { assertNoGap, type Explanation, type Verdict } from '../verdict.ts';
import { checkAnyOrder, explainFound, pairUp } from './any-order.ts';
import { candidatesFor } from './candidates.ts';

export function checkInParallel(trace: Trace, patterns: readonly Pattern[]): Verdict {
  const calls = trace.toolCalls;
  const lists = [...new Set(candidatesFor(patterns, calls))].sort((a, b) => a.length - b.length);
  for (const group of concurrentGroups(calls, lists, patterns.length)) {
    const paired = pairUp(
      patterns,
      group.map((index) => calls[index]!),
    );
    if (paired.includes(UNMATCHED)) continue;
    return {
      pass: true,
      explain: () =>
        explainFound(
          trace,
          Array.from(paired, (place) => group[place]!),
          'in parallel',
        ),
    };
  }

  const inAnyOrder = checkAnyOrder(trace, patterns, false);
  assertNoGap(trace, 'calls');
  const explain = (): Explanation => {
    const wanted = `Expected ${count(patterns.length, 'call')} in parallel`;
    if (!inAnyOrder.pass) return { ...inAnyOrder.explain(), summary: `${wanted}, but not all were made.` };
    const found = [...pairUp(patterns, calls)].sort((a, b) => a - b);
    const stepOf = (index: number): string => (calls[index]!.step === null ? '' : `in step ${calls[index]!.step}`);
    return {
      summary: `${wanted}, but they neither came in one model reply nor all overlapped in time.`,
      details: listCalls(trace, found, stepOf),
      views: [{ trace, marks: found.map((call) => ({ call, note: 'matches' })) }],
    };
  };
  return { ...inAnyOrder, pass: false, explain };
}

/** A call that was never seen to run overlaps only with its own reply. */
const endOf = (call: ToolCall): number => call.finishedTick ?? (call.executed ? Infinity : call.requestedTick);

/** Intervals that overlap in pairs share a moment, so each largest group is what is open just before one ends. */
function* concurrentGroups(
  calls: readonly ToolCall[],
  lists: (readonly number[])[],
  least: number,
): Generator<number[]> {
  const among = [...new Set(lists.flat())];
  // A group without a call from the shortest list cannot do, however large it is.
  const scarce = new Set(lists[0]);
  let scarceOpen = 0;
  const byStart = among.toSorted((a, b) => calls[a]!.requestedTick - calls[b]!.requestedTick || a - b);
  const byEnd = among.toSorted((a, b) => endOf(calls[a]!) - endOf(calls[b]!) || 0);
  const open = new Set<number>();
  let started = 0;
  for (const ending of byEnd) {
    const before = started;
    while (started < byStart.length && calls[byStart[started]!]!.requestedTick <= endOf(calls[ending]!)) {
      if (scarce.has(byStart[started]!)) scarceOpen++;
      open.add(byStart[started++]!);
    }
    if (started > before && scarceOpen > 0 && open.size >= least) yield [...open];
    if (scarce.has(ending)) scarceOpen--;
    open.delete(ending);
  }
}
