import type {} from 'expect';
import { UsageError } from '../src/errors/errors.ts';
import { readChannel } from '../src/report/worker/channel.ts';
import { recordJest } from '../src/report/worker/jest.ts';
import { untapHttp } from '../src/transport/tap.ts';
import { guardJest } from './forgotten-await.ts';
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

const { expect, afterAll } = globalThis as unknown as { expect?: JestExpect; afterAll: (hook: () => void) => void };
if (!expect) {
  throw new UsageError(
    'tracespec/jest needs the global `expect`: list it in setupFilesAfterEnv, not setupFiles. ' +
      'With injectGlobals off, call expect.extend(matchers) from tracespec/matchers instead.',
  );
}
expect.extend(matchers);
expect.addSnapshotSerializer(traceSerializer);
guardJest();
afterAll(untapHttp);

const channel = readChannel();
if (channel) recordJest(channel);
