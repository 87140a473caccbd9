import { setImmediate } from 'node:timers';

// Taken now, since fake timers replace the module's exports as well as the globals.
const immediate = setImmediate;

/** Waits one turn of the event loop, as any real response does. Without it, a scripted loop would starve timers. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => immediate(resolve));
}
