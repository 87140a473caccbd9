import type { CallEnding, CallView } from '../collector/events.ts';
import type { Witness } from '../trace/events.ts';
import { isPromise, isRecord, isThenable, kindOf, overriding } from '../util/values.ts';
import type { Run } from './run.ts';

/** How a function ended. `isSync` is false where it had returned a promise first. */
export type Settled = { isSync: boolean } & ({ result: unknown } | { error: unknown });

/** Calls `work`, and tells how it ended. The caller gets the very value, promise or error that `work` gave. */
export function observeOutcome(work: () => unknown, onEnd: (settled: Settled) => void): unknown {
  let returned;
  try {
    returned = work();
  } catch (error) {
    onEnd({ isSync: true, error });
    throw error;
  }
  if (isThenable(returned)) return observePending(returned, onEnd);
  onEnd({ isSync: true, result: returned });
  return returned;
}

function observePending(pending: PromiseLike<unknown>, onEnd: (settled: Settled) => void): PromiseLike<unknown> {
  // Listening beside the caller, not in between, leaves the order of its continuations as it was.
  if (isPromise(pending)) {
    pending.then(
      (result) => onEnd({ isSync: false, result }),
      (error: unknown) => onEnd({ isSync: false, error }),
    );
    return pending;
  }

  // A query builder does its work each time that `then` is called, so only the caller may call it.
  const then: PromiseLike<unknown>['then'] = (onResult, onError) => {
    const settled = new Promise((resolve, reject) => void pending.then(resolve, reject));
    return observePending(settled, onEnd).then(onResult, onError);
  };
  // oxlint-disable-next-line no-thenable
  return overriding(pending, { then });
}

/** Calls `work`, and ends the call as that ends. */
export function observeCall(run: Run, call: CallView, work: () => unknown, witness: Witness = 'wrapper'): unknown {
  const end = (ending: CallEnding): void => void run.emit({ ...ending, type: 'call-end', witness, call });
  return observeOutcome(work, (settled) => {
    end(endingOf(settled));
    const result = 'result' in settled && settled.result;
    if (isRecord(result) && kindOf(result).endsWith('Generator')) observeSteps(result as unknown as Generator, end);
  });
}

const endingOf = (settled: Settled): CallEnding =>
  'error' in settled ? { error: settled.error, threw: true } : { result: settled.result };

/** A generator's body runs, and may throw, only as it is read. */
function observeSteps(generator: Generator, end: (ending: CallEnding) => void): void {
  const proceed = generator.next.bind(generator);
  const next = (...params: [] | [unknown]): unknown =>
    observeOutcome(
      () => proceed(...params),
      (step) => 'error' in step && end(endingOf(step)),
    );
  Reflect.defineProperty(generator, 'next', { value: next, writable: true, configurable: true });
}
