import { definitionsOf, isWrapped, runnableNames, type ToolSet } from '../runtime/tools.ts';
import type { ToolDefinition } from '../trace/trace.ts';

/** The `tools` option, prepared once for all its runs. */
export interface Toolkit {
  tools: ToolSet;
  definitions: ToolDefinition[];
  runnable: Set<string>;
  /** Those that `traceTools` had wrapped already, so that the agent uses their wrapped form anyway. */
  traced: Set<string>;
  /** What it was made from. A spy may replace a tool between two runs. */
  members: unknown[];
}

const toolkits = new WeakMap<ToolSet, Toolkit>();
const NO_TOOLS: ToolSet = {};

export function toolkitOf(tools = NO_TOOLS): Toolkit {
  const members: unknown[] = [];
  for (const name in tools) members.push(name, tools[name], (tools[name] as { execute?: unknown }).execute);
  const known = toolkits.get(tools);
  if (known?.members.length === members.length && known.members.every((member, at) => member === members[at])) {
    return known;
  }
  const runnable = runnableNames(tools);
  const traced = new Set([...runnable].filter((name) => isWrapped(tools[name])));
  const toolkit = { tools, definitions: definitionsOf(tools), runnable, traced, members };
  toolkits.set(tools, toolkit);
  return toolkit;
}
