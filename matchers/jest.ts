import type {} from 'expect';
import { UsageError } from '../src/errors/errors.ts';
import { readChannel } from '../src/report/worker/channel.ts';
import { reportJestRuns } from '../src/report/worker/jest.ts';
import { untapHttp } from '../src/transport/tap.ts';
import { logTestsAtFileEnd } from '../src/doubles/recording/usage-log.ts';
import { registerHost } from '../src/runtime/host.ts';
import { type JestHooks, jestHost } from './jest-host.ts';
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

const globals = globalThis as unknown as JestHooks & { expect?: JestExpect };
const { expect } = globals;
if (!expect) {
  throw new UsageError(
    'tracespec/jest needs the global `expect`: list it in setupFilesAfterEnv, not setupFiles. ' +
      'With injectGlobals off, call expect.extend(matchers) from tracespec/matchers instead.',
  );
}
expect.extend(matchers);
expect.addSnapshotSerializer(traceSerializer);
const host = jestHost(globals);
registerHost(host);
logTestsAtFileEnd(host);
globals.afterAll(untapHttp);

const channel = readChannel();
if (channel) reportJestRuns(channel);
