import { useAdapters } from '../adapters/api/define.ts';
import { PRODUCTION_ADAPTERS, TEST_ADAPTERS } from '../adapters/index.ts';
import { inheritModel } from '../doubles/inherit.ts';
import type { RunPlugin } from '../runtime/run.ts';
import { tapHttp } from '../transport/tap.ts';

/** Makes a run see its model traffic and its framework. It comes after the plugins that give the run a model double. */
export const capture: RunPlugin = (run, outer) => {
  tapHttp();
  if (outer) inheritModel(run, outer);
  useAdapters(run, run.role === 'production' ? PRODUCTION_ADAPTERS : TEST_ADAPTERS);
};
