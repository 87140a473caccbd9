import { createRequire } from 'node:module';
import { type AdapterApi, bind } from '../api/index.ts';

const QUEUE = /[\\/]p-queue[\\/]dist[\\/]index\.js$/;

/**
 * A model with `maxConcurrency` starts each waiting request from the one that just ended, which may be another
 * run's. Both builds of LangChain use the CommonJS p-queue, so it is among the loaded modules. False if it is not.
 */
export function bindQueues(api: AdapterApi): boolean {
  // Every `require` has the same cache, and a bundle has no `import.meta.url`.
  const { cache } = createRequire(process.execPath);
  let isBound = false;
  for (const path of Object.keys(cache).filter((loaded) => QUEUE.test(loaded))) {
    const queue = (cache[path]?.exports as { default?: { prototype: object } } | undefined)?.default;
    if (!queue) continue;
    // Outside runs too, or a run's request that ends would start a stranger's inside that run.
    api.patchAlways(queue.prototype, 'add', (proceed, [task, options]: [() => unknown, unknown]) =>
      proceed([bind(task), options]),
    );
    isBound = true;
  }
  return isBound;
}
