import { useAdapters } from '../adapters/api/define.ts';
import type { Adapter } from '../adapters/api/index.ts';
import { PRODUCTION_ADAPTERS, TEST_ADAPTERS } from '../adapters/index.ts';
import { inheritModel } from '../doubles/inherit.ts';
import type { RunPlugin } from '../runtime/run.ts';
import type { ToolSet } from '../runtime/tool-set.ts';
import { checkEarlyClients } from '../transport/early-clients.ts';
import { tapHttp } from '../transport/tap.ts';

interface CaptureOptions {
  adapters?: readonly Adapter[] | undefined;
  tools?: ToolSet | undefined;
}

/** Makes a run see its model traffic and its framework. It comes after the plugins that give the run its doubles. */
export function capture({ adapters = [], tools }: CaptureOptions = {}): RunPlugin {
  return (run, outer) => {
    tapHttp(run);
    if (outer) inheritModel(run, outer);
    checkEarlyClients(run);
    useAdapters(run, [...adapters, ...(run.role === 'production' ? PRODUCTION_ADAPTERS : TEST_ADAPTERS)], tools);
  };
}
