import type {} from 'expect';
import { UsageError } from '../src/trace/errors.ts';
import { matchers, type TraceMatchers, traceSerializer } from './index.ts';

declare module 'expect' {
  interface Matchers<R extends void | Promise<void>, T = unknown> extends TraceMatchers<R, T> {}
}

declare global {
  namespace jest {
    interface Matchers<R, T = {}> extends TraceMatchers<R, T> {}
  }
}

interface JestExpect {
  extend(added: object): void;
  addSnapshotSerializer(serializer: object): void;
}

const { expect } = globalThis as { expect?: JestExpect };
if (!expect) {
  throw new UsageError(
    'tracespec/jest needs the global `expect`: list it in setupFilesAfterEnv, not setupFiles. ' +
      'With injectGlobals off, call expect.extend(matchers) from tracespec/matchers instead.',
  );
}
expect.extend(matchers);
expect.addSnapshotSerializer(traceSerializer);
