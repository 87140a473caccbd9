import * as vitest from 'vitest';
import { vitestChannel } from '../src/report/worker/channel.ts';
import { untapHttp } from '../src/transport/tap.ts';
import { logTestsAtFileEnd } from '../src/doubles/recording/usage-log.ts';
import { registerHost } from '../src/runtime/host.ts';
import { vitestHost } from './vitest-host.ts';
import { matchers, type TraceMatchers, traceSerializer } from './index.ts';

/** Vitest 3 and 4 leave `R` at its default, where a plain assertion returns nothing. */
type Returned<R> = [void | Promise<void>] extends [R] ? void : R;

declare module 'vitest' {
  interface Matchers<R extends void | Promise<void> = void | Promise<void>, T = unknown> extends TraceMatchers<
    Returned<R>,
    T
  > {}
}

vitest.expect.extend(matchers);
vitest.expect.addSnapshotSerializer(traceSerializer);
const channel = vitestChannel();
const host = vitestHost(vitest, { isReported: channel !== undefined });
registerHost(host);
logTestsAtFileEnd(host);
vitest.afterAll(untapHttp);

// Loaded only for a reporter, so that other suites pay nothing for it.
if (channel) (await import('../src/report/worker/vitest.ts')).reportVitestRuns(channel, vitest);
