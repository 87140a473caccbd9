import { expect } from 'bun:test';
import { matchers, type TraceMatchers } from 'tracespec/matchers';
import type { Extras } from './extras.js';

declare module 'bun:test' {
  interface Matchers<T> extends TraceMatchers<void, T> {}
}
expect.extend(matchers as {});

export { expect };
export { test } from 'bun:test';

export const extras: Extras = {};
