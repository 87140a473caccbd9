import { withLookupAsCondition } from '../src/check/statistics/condition.ts';
import { UsageError } from '../src/errors/errors.ts';
import { assertFunction } from '../src/errors/options.ts';
import type { Trace } from '../src/trace/trace.ts';
import { isThenable } from '../src/util/values.ts';

/** What Vitest tells a matcher of the test that it runs in. */
interface MatcherState {
  task?: { concurrent?: boolean; result?: { errors?: unknown[] } };
}

/** The user's check, refused if it fails softly: `expect.soft` does not throw, so its run would count as passed. */
export function withoutSoftFailures(state: unknown, check: unknown): (run: Trace) => unknown {
  assertFunction(check, 'The check');
  const { task } = (state ?? {}) as MatcherState;
  const failures = (): number => task?.result?.errors?.length ?? 0;
  const decide = withLookupAsCondition(check as (run: Trace) => unknown);
  return (run) => {
    const before = failures();
    const unlessSoft = (answer: unknown): unknown => {
      if (failures() === before) return answer;
      throw new UsageError('`expect.soft` cannot be used in a check, because its failure is not thrown. Use `expect`.');
    };
    const answer = decide(run);
    // While an async check waits, a concurrent test may fail for reasons of its own.
    return isThenable(answer) && !task?.concurrent ? answer.then(unlessSoft) : unlessSoft(answer);
  };
}
