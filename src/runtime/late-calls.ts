// A trace cannot change once it is taken, so a call that comes later is reported beside it.
import { isTrace, type Trace } from '../trace/trace.ts';
import { shared } from '../util/shared.ts';
import { type PendingFailure, watchTest } from './host.ts';
import type { RunPlugin } from './run.ts';

interface LateCall {
  error: Error;
  failure: PendingFailure;
}

/** By the id of the trace that lacks the call. */
const lateCalls = (): Map<string, LateCall> => shared('late-calls', () => new Map<string, LateCall>());

/** Fails the test whose run makes a call after it has completed. A search reports its own. */
export const failOnLateCall: RunPlugin = (run) => {
  if (run.role === 'search') return;
  const test = watchTest();
  let completedId: string | undefined;
  run.on('trace', ({ id, status }) => void (completedId = status === 'completed' ? id : undefined));
  run.on('lateCall', (error) => {
    if (completedId === undefined || lateCalls().has(completedId)) return;
    lateCalls().set(completedId, { error, failure: test.fail(error) });
  });
};

/** Throws if a run under assertion has had a late call. The assertion then reports it, and the test's end does not. */
export function assertNoLateCall(received: unknown): void {
  if (lateCalls().size === 0) return;
  for (const { id } of [received].flat().filter((one): one is Trace => isTrace(one))) {
    const late = lateCalls().get(id);
    if (!late) continue;
    late.failure.dismiss();
    throw late.error;
  }
}
