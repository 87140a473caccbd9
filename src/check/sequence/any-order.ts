import { callsOf, type ToolCall, type Trace } from '../../trace/trace.ts';
import { count } from '../../util/format.ts';
import { listCalls } from '../called.ts';
import { assertAllCanMatch } from '../can-match.ts';
import { closestCall, nameCall } from '../closest.ts';
import { assertKnownFields } from '../known-fields.ts';
import { assertKnownNames } from '../known-names.ts';
import { maximumMatching, UNMATCHED } from '../matching.ts';
import { describePattern, matchesCall, type Pattern } from '../pattern.ts';
import { assertNoGap, type Explanation, type Mark, type Verdict } from '../verdict.ts';
import { candidatesFor } from './candidates.ts';

/** Below this many pairs, comparing them all is quicker than building an index. */
const FEW_PAIRS = 256;
const MOST_EXPLAINED = 3;

/** For each pattern, the index of its call or `UNMATCHED`, with as many matched as can be. */
export function pairUp(patterns: readonly Pattern[], calls: readonly ToolCall[]): Int32Array {
  const all = patterns.length * calls.length <= FEW_PAIRS ? [...calls.keys()] : undefined;
  const candidates = all ? patterns.map(() => all) : candidatesFor(patterns, calls);
  return maximumMatching(candidates, calls.length, (pattern, call) => matchesCall(patterns[pattern]!, calls[call]!));
}

/** Refuses slips among patterns that found no call. */
export function assertKnownPatterns(patterns: readonly Pattern[], trace: Trace): void {
  assertKnownNames(patterns, [trace]);
  for (const pattern of patterns.slice(0, MOST_EXPLAINED)) assertKnownFields(pattern, trace);
}

export function checkAnyOrder(trace: Trace, patterns: readonly Pattern[], exact: boolean): Verdict {
  const paired = pairUp(patterns, callsOf(trace));
  const missing = patterns.filter((_, place) => paired[place] === UNMATCHED);
  const hasExtra = exact && trace.toolCalls.length > patterns.length - missing.length;
  const pass = missing.length === 0 && !hasExtra;
  if (missing.length > 0) assertKnownPatterns(missing, trace);
  if (!hasExtra && (exact || !pass)) assertNoGap(trace, 'calls');

  const explain = (): Explanation => {
    if (pass) return explainFound(trace, [...paired], 'in any order');
    const isFree = outside(paired, trace);
    const { details, marks } = explainMissing(trace, missing, isFree);
    const extra = exact ? [...trace.toolCalls.keys()].filter(isFree) : [];
    const faults = [missing.length > 0 && `${missing.length} missing`, hasExtra && `${extra.length} unexpected`];
    const wanted = `${exact ? 'exactly ' : ''}${count(patterns.length, 'call')} in any order`;
    return {
      summary: `Expected ${wanted}, but found ${faults.filter(Boolean).join(' and ')}.`,
      details: [...details, ...listCalls(trace, extra, () => 'is unexpected')],
      views: [{ trace, marks: [...marks, ...extra.map((call) => ({ call, note: 'unexpected' }))] }],
    };
  };
  return { pass, explain, beforePassing: () => assertAllCanMatch(missing, trace) };
}

/** Tests whether a call is none of these. */
export function outside(taken: Iterable<number>, trace: Trace): (index: number) => boolean {
  const isTaken = new Uint8Array(trace.toolCalls.length);
  for (const index of taken) if (index !== UNMATCHED) isTaken[index] = 1;
  return (index) => !isTaken[index];
}

/** For a negated check that found what it was not to find. */
export function explainFound(trace: Trace, found: readonly number[], how: string): Explanation {
  return {
    summary: `Expected not to find these calls ${how}, but did.`,
    details: listCalls(trace, found),
    views: [{ trace, marks: found.map((call) => ({ call, note: 'matches' })) }],
  };
}

/** Says of each pattern without a call which free call came closest. */
export function explainMissing(
  trace: Trace,
  missing: readonly Pattern[],
  isFree: (index: number) => boolean,
): { details: string[]; marks: Mark[] } {
  const details = [];
  const marks = [];
  for (const pattern of missing.slice(0, MOST_EXPLAINED)) {
    details.push(`Missing: ${describePattern(pattern)}`);
    const closest = closestCall(pattern, trace, isFree) ?? closestCall(pattern, trace);
    if (!closest) continue;
    const call = nameCall(trace, closest.index);
    if (closest.lines.length === 0) details.push(`  Only ${call} and its like match, and other patterns need them.`);
    else details.push(`  Closest is ${call}:`, ...closest.lines.map((line) => `    ${line}`));
    marks.push({ call: closest.index, note: 'closest' });
  }
  if (missing.length > MOST_EXPLAINED) details.push(`… and ${missing.length - MOST_EXPLAINED} more missing`);
  return { details, marks };
}
