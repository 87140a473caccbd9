import { mock } from 'node:test';
import { expect } from 'expect';
import { matchers, type TraceMatchers } from 'tracespec/matchers';
import type { Extras } from './extras.js';

declare module 'expect' {
  interface Matchers<R extends void | Promise<void>, T = unknown> extends TraceMatchers<R, T> {}
}
expect.extend(matchers);

export { expect };
export { test } from 'node:test';

export const extras: Extras = {
  timers: { useFakeTimers: () => mock.timers.enable(), useRealTimers: () => mock.timers.reset() },
};
