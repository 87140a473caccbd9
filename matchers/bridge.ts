import { assertNoSurplus } from '../src/check/arity.ts';
import { noteAssertion } from '../src/check/assertion-count.ts';
import type { Verdict } from '../src/check/verdict.ts';
import { isCannotTell, UsageError } from '../src/errors/errors.ts';
import { assertFunction, assertInteger, assertOptions } from '../src/errors/options.ts';
import { mustBeAwaited } from '../src/harness/must-be-awaited.ts';
import { preview } from '../src/redact/preview.ts';
import { renderExplanation } from '../src/render/explanation.ts';
import { printableLines } from '../src/render/text.ts';
import { renderTimeline } from '../src/render/timeline.ts';
import { assertNoLateCall } from '../src/runtime/late-calls.ts';
import { isTrace } from '../src/trace/trace.ts';
import { isRecord, isThenable } from '../src/util/values.ts';

/** What a runner gets from a matcher. */
export interface MatcherResult {
  pass: boolean;
  message(): string;
}

/** The shape that `expect.extend` takes in every runner. */
export type Matcher<Result = MatcherResult> = (this: unknown, received: unknown, ...args: unknown[]) => Result;

/** The `this` of a matcher's check. */
export interface MatcherContext {
  /** Aborted if the test ends while an async check is under way. */
  readonly signal: AbortSignal;
}

/** Options of `defineMatcher`. */
export interface MatcherOptions {
  /** The most arguments that an assertion may pass. By default, the check's parameters after the first. */
  maxArguments?: number;
}

type MatcherCheck<Args extends unknown[], Result> = (this: MatcherContext, received: unknown, ...args: Args) => Result;

/**
 * Makes a matcher for `expect.extend` from a check that gives a verdict. The check throws `UsageError` for misuse and
 * `CannotTellError` where evidence is lacking, and both fail under `.not` too.
 */
export function defineMatcher<Args extends unknown[]>(
  name: string,
  check: MatcherCheck<Args, Verdict>,
  options?: MatcherOptions,
): Matcher;
/** The same for an async check. A test that does not await its assertion fails. */
export function defineMatcher<Args extends unknown[]>(
  name: string,
  check: MatcherCheck<Args, Promise<Verdict>>,
  options?: MatcherOptions,
): Matcher<Promise<MatcherResult>>;
export function defineMatcher(
  name: string,
  check: MatcherCheck<unknown[], Verdict | Promise<Verdict>>,
  options?: MatcherOptions,
): Matcher<unknown> {
  assertNoSurplus(arguments, 3, 'defineMatcher');
  if (typeof name !== 'string') throw new UsageError(`defineMatcher takes a name first, not ${preview(name)}.`);
  assertFunction(check, `The check of ${name}`);
  assertOptions(options, ['maxArguments'], 'defineMatcher');
  const { maxArguments = Math.max(0, check.length - 1) } = options ?? {};
  if (maxArguments !== Infinity) assertInteger(maxArguments, 'maxArguments');

  return function assertion(received, ...args) {
    const isNot = isRecord(this) && Boolean(this.isNot);
    const conclude = (verdict: Verdict): MatcherResult => toResult(name, verdict, isNot);
    const rethrow = (error: unknown): never => {
      throw presented(error, received, assertion);
    };
    try {
      assertNoLateCall(received);
      assertNoSurplus(args, maxArguments, name);
      const controller = new AbortController();
      const verdict = check.call({ signal: controller.signal }, received, ...args);
      if (!isThenable(verdict)) return conclude(verdict);
      return mustBeAwaited(name, (ended) => {
        ended.addEventListener('abort', () => controller.abort());
        return verdict.then(conclude).catch(rethrow);
      });
    } catch (error) {
      return rethrow(error);
    }
  };
}

function toResult(name: string, verdict: Verdict, isNot: boolean): MatcherResult {
  // A runner would take a missing `pass` for false, which passes under `.not`.
  if (typeof verdict?.pass !== 'boolean' || typeof verdict.explain !== 'function') {
    throw new UsageError(
      `The check of ${name} must return { pass, explain }, but it returned ${preview(verdict, 60)}.`,
    );
  }
  if (verdict.pass !== isNot) {
    verdict.beforePassing?.();
    // Playwright and Chai count no assertions, so a check that uses these matchers would seem to have made none.
    noteAssertion();
  }
  let text: string | undefined;
  return { pass: verdict.pass, message: () => (text ??= renderExplanation(() => verdict.explain())) };
}

/** Adds the timeline to "cannot tell", and points our own errors at the assertion rather than at our insides. */
function presented(thrown: unknown, received: unknown, assertion: Matcher<unknown>): unknown {
  if (!isCannotTell(thrown) && !(isRecord(thrown) && thrown.name === 'UsageError')) return thrown;
  const error = thrown as Error;
  const timeline = isCannotTell(error) && isTrace(received) ? `\n\n${renderTimeline({ trace: received })}` : '';
  error.message = printableLines(error.message) + timeline;
  Error.captureStackTrace(error, assertion);
  return error;
}
