import { type ExpectStatic, JestAsymmetricMatchers, JestChaiExpect, JestExtend } from '@vitest/expect';
import * as chai from 'chai';
import { matchers, type TraceMatchers } from 'tracespec/matchers';
import type { Extras } from './extras.js';

declare module '@vitest/expect' {
  interface Matchers<R extends void | Promise<void>, T> extends TraceMatchers<R, T> {}
}
for (const plugin of [JestExtend, JestChaiExpect, JestAsymmetricMatchers]) chai.use(plugin);
export const expect = chai.expect as ExpectStatic;
(expect.extend as (target: unknown, added: unknown) => void)(expect, matchers);

export { test } from 'node:test';

export const extras: Extras = {};
