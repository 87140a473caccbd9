import { inScope } from '../../runtime/scope.ts';
import { shared } from '../../util/shared.ts';
import { isThenable } from '../../util/values.ts';
import { DropCounter } from './drop-counter.ts';
import { redacting } from './redacting.ts';
import { assertSink, LISTENERS, type Sink, type TraceSink } from './sink.ts';

/** The most promises of one sink that may be unsettled. */
export const MAX_PENDING = 1000;
const STALLED = 'it has stalled, and 1,000 records are waiting already.';

/** Gives a sink of your own the `dropped` and `flush` that the built-in ones have. `sinks` also takes it without. */
export function defineSink(definition: TraceSink): Sink {
  assertSink(definition, "defineSink's argument");
  const defined = shared('sinks', () => new WeakMap<TraceSink, Sink>());
  const sink = defined.get(definition) ?? guarded(definition);
  defined.set(definition, sink).set(sink, sink);
  return sink;
}

function guarded(definition: TraceSink): Sink {
  const drops = new DropCounter(definition.name ?? 'sink', definition.onError?.bind(definition));
  /** By the promise that a listener gave, which a sink that writes in batches gives for many records. */
  const pending = new Map<unknown, Promise<unknown>>();

  const follow = (promise: PromiseLike<unknown>): Promise<unknown> => {
    const settled = Promise.resolve(promise)
      .catch((error: unknown) => drops.add(error))
      .then(() => pending.delete(promise));
    pending.set(promise, settled);
    return settled;
  };
  // Within the run, a sink's requests would count as the agent's, and its timers would keep the run alive.
  const attempt = (work: () => unknown): Promise<unknown> | void =>
    inScope(undefined, () => {
      try {
        const result = work();
        return isThenable(result) ? follow(result) : undefined;
      } catch (error) {
        return drops.add(error);
      }
    });

  const sink: Sink = {
    target: definition.target ?? definition,
    get dropped() {
      return drops.count;
    },
    drop: (cause, records) => drops.add(cause, records),
    async flush() {
      await attempt(() => definition.flush?.());
      await Promise.all(pending.values());
      drops.report();
    },
  };
  const listeners = definition.unredacted === true ? definition : redacting(definition);
  for (const name of LISTENERS) {
    if (!definition[name]) continue;
    sink[name] = (...args: unknown[]) =>
      pending.size < MAX_PENDING
        ? attempt(() => (listeners[name] as (...args: unknown[]) => unknown)(...args))
        : drops.add(STALLED, 1, STALLED);
  }
  return sink;
}
