import { expect } from 'vitest';
import { matchers, type TraceMatchers, traceSerializer } from './index.ts';

/** Vitest 3 and 4 leave `R` at its default, where a plain assertion returns nothing. */
type Returned<R> = [void | Promise<void>] extends [R] ? void : R;

declare module 'vitest' {
  interface Matchers<R extends void | Promise<void> = void | Promise<void>, T = unknown> extends TraceMatchers<
    Returned<R>,
    T
  > {}
}

expect.extend(matchers);
expect.addSnapshotSerializer(traceSerializer);
