import type { Trace } from '../../trace/trace.ts';
import { assertNoSurplus } from '../arity.ts';
import { UNMATCHED } from '../matching.ts';
import { assertPatterns } from '../pattern.ts';
import { asTrace } from '../receiver.ts';
import type { CallPattern } from '../typed.ts';
import { assertNoGap } from '../verdict.ts';
import { assertKnownPatterns, pairUp } from './any-order.ts';

/** Partial credit, each from 0 to 1. */
export interface ToolCallScore {
  /** The share of the calls that were expected; 1 if there are none. */
  precision: number;
  /** The share of the patterns that have a call; 1 if there are none. */
  recall: number;
  f1: number;
}

/** Scores a run against expected calls, paired one to one in any order. */
export function scoreToolCalls<Tools>(
  trace: Trace<Tools>,
  expected: readonly CallPattern<NoInfer<Tools>>[],
): ToolCallScore;
export function scoreToolCalls(received: Trace, expected: unknown): ToolCallScore {
  assertNoSurplus(arguments, 2, 'scoreToolCalls');
  const trace = asTrace(received);
  assertPatterns(expected, 0);
  assertNoGap(trace, 'calls');
  const paired = pairUp(expected, trace.toolCalls);
  const missing = expected.filter((_, place) => paired[place] === UNMATCHED);
  assertKnownPatterns(missing, trace);

  const matched = expected.length - missing.length;
  const share = (total: number): number => (total === 0 ? 1 : matched / total);
  const calls = trace.toolCalls.length;
  return { precision: share(calls), recall: share(expected.length), f1: share((calls + expected.length) / 2) };
}
