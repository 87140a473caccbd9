// A trace may not show whether a call matches a pattern. That stops only a verdict which depends on it.
import { type CannotTellError, isCannotTell } from '../errors/errors.ts';
import type { ToolCall, Trace } from '../trace/trace.ts';
import { assuming, matchesCall, type Pattern } from './pattern.ts';
import type { Verdict } from './verdict.ts';

/** Calls by their places in `toolCalls`, in order. */
export interface Matches {
  sure: readonly number[];
  /** Those, and the calls that may match. */
  possible: readonly number[];
  /** Why the first call that may match is not sure to. */
  doubt?: CannotTellError | undefined;
}

export function findMatches(
  pattern: Pattern,
  calls: readonly ToolCall[],
  among: Iterable<number> = calls.keys(),
): Matches {
  const [sure, possible] = [[] as number[], [] as number[]];
  let doubt: CannotTellError | undefined;
  for (const index of among) {
    try {
      if (!matchesCall(pattern, calls[index]!)) continue;
      sure.push(index);
    } catch (error) {
      if (!isCannotTell(error)) throw error;
      doubt ??= error;
    }
    possible.push(index);
  }
  return { sure, possible, doubt };
}

/**
 * For a check that more matches can only help to pass. Where it is not known whether a call ran or failed, the verdict
 * stands if it is the same with every such doubt taken as a match, and with none.
 */
export function despiteDoubts(trace: Trace, check: (trace: Trace) => Verdict): Verdict {
  try {
    return check(trace);
  } catch (error) {
    if (!isCannotTell(error)) throw error;
    const taking = (matches: boolean): Verdict =>
      check({ ...trace, toolCalls: trace.toolCalls.map((call) => assuming(call, matches)) });
    const atLeast = taking(false);
    if (atLeast.pass) return atLeast;
    const atMost = taking(true);
    if (atMost.pass) throw error;
    return atMost;
  }
}
