import * as vitest from 'vitest';
import { untapHttp } from '../src/capture/http/tap.ts';
import { recordVitest, vitestChannel } from '../src/report/worker/vitest.ts';
import { guardVitest } from './forgotten-await.ts';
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

// Named apart from the import, since Vitest 5 has no such entry for a bundler to resolve.
const SUITE_API = 'vitest/suite';
const channel = vitestChannel();
if (channel) recordVitest(channel, vitest, () => import(/* @vite-ignore */ SUITE_API));
guardVitest(vitest);
vitest.afterAll(untapHttp);
