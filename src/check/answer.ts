// What the answer of a user's function means: in trials, searches, rules and patterns alike.
import { isCannotTell, UsageError } from '../errors/errors.ts';
import { preview } from '../redact/preview.ts';
import { isRecord, isThenable } from '../util/values.ts';
import { countingAssertions, watchSoftFailures } from './assertion-count.ts';

/** How a check answered. Misuse and "cannot tell" are thrown instead. */
export type Answer =
  | { readonly pass: true; readonly how: 'returned true' | 'asserted' | 'said nothing' }
  | { readonly pass: false; readonly how: 'returned false' }
  | { readonly pass: false; readonly how: 'threw'; readonly error: unknown };

/** Calls a check that must answer at once. `subject` names it in errors, as "The check" does. */
export function ask(subject: string, check: () => unknown, ifAsync = 'It must not be async.'): Answer {
  const call = new CheckCall(subject);
  let value;
  try {
    value = call.start(check);
  } catch (error) {
    return fromThrow(error);
  }
  if (!isThenable(value)) return assertAnswered(subject, call.read(value, false));
  // The misuse is the error to report; the abandoned check must not crash the process as well.
  value.then(undefined, () => {});
  throw new UsageError(`${subject} returned a promise, which cannot be awaited here. ${ifAsync}`);
}

/** Calls a check that may be async. */
export async function askAsync(subject: string, check: () => unknown): Promise<Answer> {
  return assertAnswered(subject, await awaitAnswer(subject, check));
}

/** The check of one search. If it never returns a boolean, it may assert on some attempts only. */
export class SearchCheck {
  private readonly seen = new Set<Answer['how']>();

  /** An attempt on which the check says nothing passes for now: `assertAnswered` has the last word. */
  async ask(check: () => unknown): Promise<Answer> {
    const answer = await awaitAnswer('The check', check);
    this.seen.add(answer.how);
    if (answer.pass && this.seen.has('said nothing') && this.seen.has('returned true')) {
      throw new UsageError(
        'The check returned true for one run, and undefined without an assertion for another. ' +
          'It must return true or false for every run.',
      );
    }
    return answer;
  }

  /** Call it before the search passes. Refuses a check that has never asserted. */
  assertAnswered(): void {
    if (this.seen.has('said nothing') && !this.seen.has('asserted')) throw noAnswer('The check');
  }
}

class CheckCall {
  private readonly subject: string;
  private readonly assertions = { made: 0 };
  private readonly hasFailedSoftly = watchSoftFailures();

  constructor(subject: string) {
    this.subject = subject;
  }

  start(check: () => unknown): unknown {
    return countingAssertions(this.assertions, check);
  }

  read(value: unknown, hasWaited: boolean): Answer {
    if (this.hasFailedSoftly(hasWaited)) {
      throw new UsageError('`expect.soft` cannot be used in a check, because its failure is not thrown. Use `expect`.');
    }
    if (typeof value === 'boolean') {
      return value ? { pass: true, how: 'returned true' } : { pass: false, how: 'returned false' };
    }
    // In bun:test an added matcher returns the `expect` object, and so does `expect` with no matcher.
    if (value === undefined || (isRecord(value) && Reflect.get(value, Symbol.toStringTag) === 'Expect'))
      return { pass: true, how: this.assertions.made > 0 ? 'asserted' : 'said nothing' };
    // The assertions of Vitest and Chai return themselves.
    if (isRecord(value) && isRecord(value.__flags)) {
      // Vitest counts `expect(condition)` as an assertion, but names only one that has had a matcher.
      if (value.__flags.object !== false || '_name' in value.__flags) return { pass: true, how: 'asserted' };
      throw new UsageError(
        `${this.subject} returned \`expect(false)\` with no matcher. Add one, such as \`.toBe(true)\`.`,
      );
    }
    throw new UsageError(
      `${this.subject} must assert, or return true or false, but it returned ${preview(value, 60)}.`,
    );
  }
}

async function awaitAnswer(subject: string, check: () => unknown): Promise<Answer> {
  const call = new CheckCall(subject);
  let value;
  let hasWaited;
  try {
    // A thenable such as `expect.poll` starts its work in `then`, which must be counted too.
    value = call.start(() => {
      const given = check();
      return isThenable(given) ? Promise.resolve(given) : given;
    });
    hasWaited = isThenable(value);
    if (hasWaited) value = await value;
  } catch (error) {
    return fromThrow(error);
  }
  return call.read(value, hasWaited);
}

function assertAnswered(subject: string, answer: Answer): Answer {
  if (answer.how === 'said nothing') throw noAnswer(subject);
  return answer;
}

function noAnswer(subject: string): UsageError {
  return new UsageError(
    `${subject} must assert, or return true or false, but it returned undefined and made no assertion that the ` +
      'test runner counts. Write a condition as `Boolean(…)`. After `throw` or node:assert, end with `return true`.',
  );
}

function fromThrow(error: unknown): Answer {
  if (isCannotTell(error) || isMistake(error)) throw error;
  return { pass: false, how: 'threw', error };
}

const UNKNOWN_MATCHER = /^Invalid Chai property|expect\)?\(\.\.\.\)[.\w]* is not a function/;

/** Whether what a user's function threw is a fault in the test, which says nothing of the run. */
export function isMistake(error: unknown): boolean {
  const { name, message } = isRecord(error) ? error : {};
  return name === 'UsageError' || name === 'ReferenceError' || UNKNOWN_MATCHER.test(String(message));
}

/** Whether an error is the failure of an assertion, and not a crash. */
export function isFailedAssertion(error: unknown): boolean {
  if (!isRecord(error)) return false;
  // Chai and node:assert name it. Jest and Playwright attach the result. Vitest has a class for added matchers.
  return error.name === 'AssertionError' || 'matcherResult' in error || error.constructor?.name === 'JestExtendError';
}
