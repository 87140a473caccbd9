// Fake timers replace the global `performance`, but not this one.
import { performance } from 'node:perf_hooks';

const origin = performance.timeOrigin;

/** Real milliseconds since 1970, never going backwards. */
export function now(): number {
  return origin + performance.now();
}
