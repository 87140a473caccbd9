import { UsageError } from '../errors/errors.ts';
import { assertInteger, assertOptions } from '../errors/options.ts';
import { callsOf, type Trace } from '../trace/trace.ts';
import { count } from '../util/format.ts';
import { assertNoSurplus } from './arity.ts';
import { assertAllCanMatch, assertCanMatch } from './can-match.ts';
import { closestCall, nameCall } from './closest.ts';
import { findMatches } from './doubt.ts';
import { assertKnownFields, refuseOptionsAsArguments } from './known-fields.ts';
import { assertKnownNames } from './known-names.ts';
import { assertPattern, describeCall, describePattern, type Pattern } from './pattern.ts';
import { asTrace } from './receiver.ts';
import type { CallPattern } from './typed.ts';
import { assertNoGap, type Explanation, firstFew, type Verdict } from './verdict.ts';

/** Both ends are included. */
export interface Range {
  min?: number;
  max?: number;
}

export function readRange(range: unknown, owner: string): Required<Range> {
  assertOptions(range, ['min', 'max'], owner);
  const { min = 0, max = Infinity } = (range ?? {}) as Range;
  assertInteger(min, `${owner}'s min`);
  if (max !== Infinity) assertInteger(max, `${owner}'s max`, min);
  return { min, max };
}

export function readTimes(times: unknown): Required<Range> {
  if (times === undefined) return { min: 1, max: Infinity };
  if (typeof times !== 'object') {
    assertInteger(times, 'times');
    return { min: times, max: times };
  }
  const range = readRange(times, 'times');
  if (range.min === 0 && range.max === Infinity) throw new UsageError('times allows any number, so it checks nothing.');
  return range;
}

/** Whether the number of calls that match is within the range. */
export function checkCalled(trace: Trace, pattern: Pattern, { min, max }: Required<Range>): Verdict {
  const { sure: matching, possible, doubt } = findMatches(pattern, callsOf(trace));
  if (possible.length === 0) {
    assertKnownNames([pattern], [trace]);
    assertKnownFields(pattern, trace);
    refuseOptionsAsArguments(pattern, trace);
  }
  const pass = matching.length >= min && possible.length <= max;
  if (doubt && !pass && matching.length <= max && possible.length >= min) throw doubt;
  const isSettled = pass ? max === Infinity : matching.length > max;
  if (!isSettled) assertNoGap(trace, 'calls');

  const explain = (): Explanation => {
    const wanted = `${describeAmount(min, max, pass)} of ${describePattern(pattern)}`;
    const summary = `Expected ${wanted}, but found ${matching.length === 0 ? 'none' : matching.length}.`;
    const matches = matching.map((call) => ({ call, note: 'matches' }));
    const matched = new Set(matching);
    const closest = matching.length < min ? closestCall(pattern, trace, (index) => !matched.has(index)) : undefined;
    if (!closest) return { summary, details: listCalls(trace, matching), views: [{ trace, marks: matches }] };
    return {
      summary,
      details: [`Closest is ${nameCall(trace, closest.index)}:`, ...closest.lines.map((line) => `  ${line}`)],
      views: [{ trace, marks: [{ call: closest.index, note: 'closest' }, ...matches] }],
    };
  };
  return { pass, explain, beforePassing: () => assertAllCanMatch(possible.length === 0 ? [pattern] : [], trace) };
}

/**
 * The places in `trace.toolCalls` of the calls that match a pattern, for a matcher of your own. It refuses a pattern
 * that is a mistake, and throws "cannot tell" if the trace may lack calls or does not show whether one matches.
 */
export function findCalls<Tools>(trace: Trace<Tools>, pattern: CallPattern<NoInfer<Tools>>): number[];
export function findCalls(received: Trace, pattern: unknown): number[] {
  assertNoSurplus(arguments, 2, 'findCalls');
  const trace = asTrace(received);
  assertPattern(pattern);
  const { sure, doubt } = findMatches(pattern, callsOf(trace));
  if (doubt) throw doubt;
  if (sure.length === 0) {
    assertKnownNames([pattern], [trace]);
    assertKnownFields(pattern, trace);
    assertCanMatch(pattern, trace);
  }
  assertNoGap(trace, 'calls');
  return [...sure];
}

/** A line for each of the first few calls. */
export function listCalls(trace: Trace, indexes: readonly number[], remark?: (index: number) => string): string[] {
  return firstFew(indexes, (index) => {
    const line = `${nameCall(trace, index)}: ${describeCall(trace.toolCalls[index]!)}`;
    return remark ? `${line} ${remark(index)}` : line;
  });
}

function describeAmount(min: number, max: number, negated: boolean): string {
  if (min === 1 && max === Infinity) return negated ? 'no call' : 'a call';
  const prefix = negated ? 'anything but ' : '';
  if (min === max) return prefix + count(min, 'call');
  if (max === Infinity) return `${prefix}at least ${count(min, 'call')}`;
  return min === 0 ? `${prefix}at most ${count(max, 'call')}` : `${prefix}${min} to ${max} calls`;
}
