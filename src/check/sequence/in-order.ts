import { callsOf, isBefore, type ToolCall, type Trace } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { assertAllCanMatch } from '../can-match.ts';
import { nameCall } from '../closest.ts';
import { describePattern, matchesCall, type Pattern } from '../pattern.ts';
import { assertNoGap, type Explanation, type Verdict } from '../verdict.ts';
import { assertKnownPatterns, explainFound, explainMissing, outside } from './any-order.ts';

const finishOf = (call: ToolCall): number => call.finishedTick ?? Number.MAX_SAFE_INTEGER;

export function checkInOrder(trace: Trace, patterns: readonly Pattern[]): Verdict {
  const chain = longestChain(callsOf(trace), patterns);
  const pass = chain.length === patterns.length;
  if (!pass) {
    assertKnownPatterns(patterns.slice(chain.length), trace);
    assertNoGap(trace, 'calls');
  }
  return {
    pass,
    explain: () => (pass ? explainFound(trace, chain, 'in order') : explainBreak(trace, patterns, chain)),
    beforePassing: () => assertAllCanMatch(patterns.slice(chain.length), trace),
  };
}

/** Taking the match that finishes first leaves the most room for the rest, so one pass in that order is enough. */
function longestChain(calls: readonly ToolCall[], patterns: readonly Pattern[]): number[] {
  let isSorted = true;
  for (let index = 1; isSorted && index < calls.length; index++) {
    isSorted = finishOf(calls[index - 1]!) <= finishOf(calls[index]!);
  }
  const order = isSorted ? undefined : [...calls.keys()].sort((a, b) => finishOf(calls[a]!) - finishOf(calls[b]!));

  const chain: number[] = [];
  let reached = -1;
  for (let place = 0; place < calls.length && chain.length < patterns.length; place++) {
    const index = order ? order[place]! : place;
    const call = calls[index]!;
    if (call.requestedTick <= reached || !matchesCall(patterns[chain.length]!, call)) continue;
    chain.push(index);
    reached = finishOf(call);
  }
  return chain;
}

function explainBreak(trace: Trace, patterns: readonly Pattern[], chain: number[]): Explanation {
  const calls = callsOf(trace);
  const wanted = patterns[chain.length]!;
  const last = chain.at(-1);
  const isFree = outside(chain, trace);
  const after = last === undefined ? '' : ` after ${nameCall(trace, last)} (${calls[last]!.name})`;
  const summary = `Expected ${count(patterns.length, 'call')} in order, but found no ${describePattern(wanted)}${after}.`;
  const reachedMark = last === undefined ? [] : [{ call: last, note: `matches pattern ${chain.length}` }];

  const misplaced = calls.findLastIndex((call, index) => isFree(index) && matchesCall(wanted, call));
  if (last === undefined || misplaced === -1) {
    const { details, marks } = explainMissing(trace, [wanted], isFree);
    return { summary, details, views: [{ trace, marks: [...marks, ...reachedMark] }] };
  }
  const why = whyNotAfter(calls[misplaced]!, calls[last]!, `call ${last + 1}`);
  return {
    summary,
    details: [`Call ${misplaced + 1} matches, but ${why}.`],
    views: [{ trace, marks: [{ call: misplaced, note: 'too early' }, ...reachedMark] }],
  };
}

function whyNotAfter(call: ToolCall, previous: ToolCall, previousName: string): string {
  if (isBefore(call, previous)) return `it came before ${previousName}`;
  if (call.requestedTick === previous.requestedTick)
    return `it was requested in the same model reply as ${previousName}`;
  return `${previousName} had not finished when it was requested`;
}
