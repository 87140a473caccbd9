/** One try of one test. */
export interface TestTry {
  /** The runner's own object for the test, which is the same in every try. */
  readonly task: object;
  /** Counted from 1, over retries and repeats. */
  readonly attempt: number;
}

/** As much as the runner says of the code that is running. */
export interface CurrentTest {
  readonly file: string | undefined;
  /** An object that lasts for one run of the file, to key state by. */
  readonly fileRun: object;
  /** The titles of the test's suites, then its own. Jest joins them into one; a concurrent Vitest test has none. */
  readonly titles: readonly string[] | undefined;
  /** Absent outside a test, and where the runner cannot say which test it is. */
  readonly test: TestTry | undefined;
}

/** A test as the runner lists it. Its titles have the form of `CurrentTest`'s. */
export interface ListedTest {
  readonly titles: readonly string[];
  /** False also where it was skipped, filtered out, or has yet to end. */
  readonly passed: boolean;
}
