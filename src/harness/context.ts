import { recordInto } from '../capture/record.ts';
import type { Run } from '../capture/run.ts';
import { definitionsOf, isWrapped, runnableNames, type ToolSet, wrapTools } from '../capture/tools.ts';
import type { TraceEvent } from '../trace/events.ts';
import type { ToolDefinition } from '../trace/trace.ts';

/** What the agent function gets besides its input. An unedited agent needs none of it. */
export interface AgentContext<Tools = unknown> {
  /** The `tools` option, wrapped, in the same shape. */
  readonly tools: Tools;
  /** Adds an event to this run's trace. */
  readonly record: (event: TraceEvent) => void;
  /** Aborted when the run is stopped. */
  readonly signal: AbortSignal;
  /** The earlier turns of a conversation, in the form that most SDKs take. */
  readonly history: { role: 'user' | 'assistant'; content: string }[];
}

/** The `tools` option, prepared once for all its runs. */
export interface Toolkit {
  wrapped: ToolSet;
  definitions: ToolDefinition[];
  runnable: Set<string>;
  /** Those that `traceTools` had wrapped already, so that the agent uses their wrapped form anyway. */
  traced: Set<string>;
}

const toolkits = new WeakMap<ToolSet, Toolkit>();
const NO_TOOLS: ToolSet = {};

export function toolkitOf(tools = NO_TOOLS): Toolkit {
  let toolkit = toolkits.get(tools);
  if (!toolkit) {
    const runnable = runnableNames(tools);
    const traced = new Set([...runnable].filter((name) => isWrapped(tools[name])));
    toolkits.set(tools, (toolkit = { wrapped: wrapTools(tools), definitions: definitionsOf(tools), runnable, traced }));
  }
  return toolkit;
}

/**
 * V8 keeps an object literal's getters, and an arrow function that is assigned to a property, until a full collection.
 * Either would hold the whole run that long, which doubles the cost of a call. Hence a class, and `bind`.
 */
export class RunContext implements AgentContext {
  readonly record: AgentContext['record'];
  readonly history: AgentContext['history'];
  readonly #run: Run;
  readonly #toolkit: Toolkit;

  constructor(run: Run, toolkit: Toolkit, history: AgentContext['history']) {
    this.record = recordInto.bind(undefined, run);
    this.history = history;
    this.#run = run;
    this.#toolkit = toolkit;
  }

  get signal(): AbortSignal {
    return this.#run.signal;
  }

  /** Only an agent that takes the wrapped tools shows, by not calling one, that it did not run. */
  get tools(): ToolSet {
    const { wrapped, runnable } = this.#toolkit;
    if (runnable.size > 0) this.#run.builder.catalog.watch(runnable);
    return wrapped;
  }
}
