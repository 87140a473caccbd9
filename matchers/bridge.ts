import { noteAssertion } from '../src/check/assertion-count.ts';
import type { Verdict } from '../src/check/verdict.ts';
import { isCannotTell, UsageError } from '../src/errors/errors.ts';
import { renderExplanation } from '../src/render/explanation.ts';
import { printableLines } from '../src/render/text.ts';
import { renderTimeline } from '../src/render/timeline.ts';
import { assertNoLateCall } from '../src/runtime/late-calls.ts';
import { isTrace } from '../src/trace/trace.ts';
import { count } from '../src/util/format.ts';
import { isThenable } from '../src/util/values.ts';

export interface MatcherResult {
  pass: boolean;
  message(): string;
}

/** The shape that `expect.extend` takes in every runner. */
export type Matcher<Result = MatcherResult> = (this: unknown, received: unknown, ...args: unknown[]) => Result;

type Check<Result> = (received: unknown, ...args: unknown[]) => Result;

/** Turns a check into a matcher. Misuse and "cannot tell" are thrown, which fails under `.not` too. */
export function matcher(check: Check<Verdict>, mostArgs?: number): Matcher;
export function matcher(check: Check<Promise<Verdict>>, mostArgs?: number): Matcher<Promise<MatcherResult>>;
export function matcher(check: Check<Verdict | Promise<Verdict>>, mostArgs = check.length - 1): Matcher<unknown> {
  return function assert(received, ...args) {
    const rethrow = (error: unknown): never => {
      throw presented(error, received, assert);
    };
    const conclude = (verdict: Verdict): MatcherResult => {
      // Playwright and Chai count no assertions, so a check that uses these matchers would seem to have made none.
      if (verdict.pass !== Boolean((this as { isNot?: boolean } | undefined)?.isNot)) noteAssertion();
      return toResult(verdict);
    };
    try {
      assertNoLateCall(received);
      if (args.length > mostArgs) {
        throw new UsageError(`This matcher takes ${count(mostArgs, 'argument')}, but received ${args.length}.`);
      }
      const verdict = check(received, ...args);
      return isThenable(verdict) ? verdict.then(conclude, rethrow) : conclude(verdict);
    } catch (error) {
      return rethrow(error);
    }
  };
}

function toResult(verdict: Verdict): MatcherResult {
  let text: string | undefined;
  return { pass: verdict.pass, message: () => (text ??= renderExplanation(() => verdict.explain())) };
}

/** Adds the timeline to "cannot tell", and points our own errors at the assertion rather than at our insides. */
function presented(error: unknown, received: unknown, assertion: Matcher<unknown>): unknown {
  if (!isCannotTell(error) && !(error instanceof UsageError)) return error;
  const timeline = isCannotTell(error) && isTrace(received) ? `\n\n${renderTimeline({ trace: received })}` : '';
  error.message = printableLines(error.message) + timeline;
  Error.captureStackTrace(error, assertion);
  return error;
}
