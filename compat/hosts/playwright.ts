import { expect as base } from '@playwright/test';
import { test } from '@playwright/test';
import { matchers, type TraceMatchers } from 'tracespec/matchers';
import type { Extras } from './extras.js';

declare global {
  namespace PlaywrightTest {
    interface Matchers<R, T = unknown> extends TraceMatchers<R, T> {}
  }
}
// The cast hides the loose signatures that Playwright would derive.
export const expect = base.extend(matchers as {});
export { test };

export const extras: Extras = {
  testFailingSoftly: (name, body) => test.fail(name, () => body(expect.soft)),
};
