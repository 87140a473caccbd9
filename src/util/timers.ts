import * as timers from 'node:timers';

// Taken now, since fake timers replace the module's exports as well as the globals.
export const { clearTimeout, setTimeout } = timers;
const { setImmediate } = timers;

/** Waits one turn of the event loop, as any real response does. Without it, a scripted loop would starve timers. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

/** Calls `work` in a microtask. Jest's fake timers hold back `queueMicrotask`. */
export function soon(work: () => void): void {
  void Promise.resolve().then(work);
}

/** Waits until the work has settled, but for no longer than `ms`, even under a test's fake timers. */
export function waitAtMost(work: Promise<unknown>, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const stopWaiting = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(stopWaiting, stopWaiting);
  });
}
