import { createRequire } from 'node:module';
import { bind, patch } from './hooks.ts';

const QUEUE = /[\\/]p-queue[\\/]dist[\\/]index\.js$/;

let isBound: boolean | undefined;

/**
 * A model with `maxConcurrency` starts each waiting request from the one that just ended, which may be another
 * run's. Both builds of LangChain use the CommonJS p-queue, so it is among the loaded modules. False if it is not.
 */
export function bindQueues(isNeeded = false): boolean {
  if (isBound || (isBound === false && !isNeeded)) return isBound;
  isBound = false;
  const { cache } = createRequire(process.execPath);
  for (const path of Object.keys(cache).filter((loaded) => QUEUE.test(loaded))) {
    const queue = (cache[path]?.exports as { default?: { prototype: object } } | undefined)?.default;
    if (!queue) continue;
    patch(queue.prototype, 'add', (proceed, [task, options]: [() => unknown, unknown]) =>
      proceed([bind(task), options]),
    );
    isBound = true;
  }
  return isBound;
}
