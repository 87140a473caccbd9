import { TraceCollector } from 'tracespec';

/** A trace of these `{ name, args, result }` calls, one after another. */
export function traceOf(calls) {
  const collector = new TraceCollector();
  calls.forEach(({ name, args, result }, place) => {
    collector.onEvent({ type: 'tool-start', id: `t${place}`, name, args });
    collector.onEvent({ type: 'tool-end', id: `t${place}`, result });
  });
  return collector.trace();
}

/** The same order every time. */
export function shuffled(items) {
  let seed = 1;
  const keyed = items.map((item) => [(seed = (seed * 48_271) % 2_147_483_647), item]);
  return keyed.sort(([a], [b]) => a - b).map(([, item]) => item);
}

export const label = (amount) => amount.toLocaleString('en-US');
