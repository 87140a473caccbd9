import { UsageError } from '../errors/errors.ts';
import { recordInto } from '../runtime/record.ts';
import type { Run } from '../runtime/run.ts';
import { wrapTools } from '../runtime/tools.ts';
import type { TraceEvent } from '../trace/events.ts';
import type { Toolkit } from './toolkit.ts';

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

export type AgentFunction = (input: unknown, context: AgentContext) => unknown;

/** The context was used as text, as a list or as data, which shows that the agent expected something else. */
function refuseMisuse(): never {
  throw new UsageError(
    "The agent's second parameter got tracespec's context, but is used as something else. " +
      'Pass the input alone: `harness((input) => agent(input))`.',
  );
}

/**
 * V8 keeps an object literal's getters, and an arrow function that is assigned to a property, until a full collection.
 * Either would hold the whole run that long, which doubles the cost of a call. Hence a class, and `bind`.
 */
export class RunContext implements AgentContext {
  declare readonly tools: unknown;
  declare readonly signal: AbortSignal;
  readonly record: AgentContext['record'];
  readonly history: AgentContext['history'];
  readonly #run: Run;
  readonly #toolkit: Toolkit;
  #wrapped: unknown;

  /** Only an agent that takes the wrapped tools shows, by not calling one, that it did not run. */
  static readonly #tools = {
    enumerable: true,
    get(this: RunContext): unknown {
      const { tools, runnable } = this.#toolkit;
      if (runnable.size > 0) this.#run.builder.catalog.watch(runnable);
      return (this.#wrapped ??= wrapTools(tools, runnable, this.#run));
    },
  };

  static readonly #signal = {
    enumerable: true,
    get(this: RunContext): AbortSignal {
      return this.#run.signal;
    },
  };

  constructor(run: Run, toolkit: Toolkit, history: AgentContext['history']) {
    this.record = recordInto.bind(undefined, run);
    this.history = history;
    this.#run = run;
    this.#toolkit = toolkit;
    // Its own, so that `{ ...context }` has them too.
    Object.defineProperty(this, 'tools', RunContext.#tools);
    Object.defineProperty(this, 'signal', RunContext.#signal);
  }

  toJSON(): never {
    return refuseMisuse();
  }

  [Symbol.toPrimitive](): never {
    return refuseMisuse();
  }

  [Symbol.iterator](): never {
    return refuseMisuse();
  }
}
