import type { Trace } from 'tracespec';

interface Assertion {
  toBe(expected: unknown): void;
  toHaveCalledTool(name: string): void;
  toPassAtRate(rate: number, check: (run: Trace) => void): void;
}

type Body = (expect: (received: unknown) => Assertion) => Promise<void>;

/** What only some runners have. */
export interface Extras {
  timers?: { useFakeTimers(): unknown; useRealTimers(): unknown };
  snapshots?: true;
  /** A test that passes only if it fails. Its body gets `expect.soft`. */
  testFailingSoftly?: (name: string, body: Body) => void;
  /** Its body gets the `expect` of the test's context. */
  testWithOwnExpect?: (name: string, body: Body) => void;
}
