import { clearTimeout, setTimeout } from 'node:timers';

/** Waits until the work has settled, but for no longer than `ms`, even under a test's fake timers. */
export function patiently(work: Promise<unknown>, ms: number): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    const stopWaiting = (): void => (clearTimeout(timer), resolve());
    work.then(stopWaiting, stopWaiting);
  });
}
