import { UsageError } from '../errors/errors.ts';
import { recordInto } from '../runtime/record.ts';
import type { Run } from '../runtime/run.ts';
import type { ToolSet } from '../runtime/tool-set.ts';
import { toolsForRun } from '../runtime/tools.ts';
import type { TraceEvent } from '../trace/events.ts';
import { relayEnvironment } from '../transport/relay/child.ts';
import type { Workspace } from './workspace.ts';

/** What an agent that declares a second parameter gets there. An unedited agent needs none of it. */
export interface AgentContext<Tools = unknown> {
  /** The `tools` option, wrapped, in the same shape. */
  readonly tools: Tools;
  /** Adds an event to this run's trace. */
  readonly record: (event: TraceEvent) => void;
  /** Aborted when the run is stopped. */
  readonly signal: AbortSignal;
  /** The earlier turns of a conversation, in the form that most SDKs take. */
  readonly history: { role: 'user' | 'assistant'; content: string }[];
  /** The run's own copy of the `workspace` folder, or else the current directory. */
  readonly cwd: string;
  /** This process's environment with the base URLs of the run's relay, for an SDK that takes an environment. */
  readonly env: Record<string, string>;
}

export type AgentFunction = (input: unknown, context: AgentContext) => unknown;

export const takesContext = (agent: AgentFunction): boolean => agent.length >= 2;

/** In JavaScript no compiler says that the agent expects something else, but using it as text or as data does. */
const MISUSES: PropertyKey[] = ['toJSON', Symbol.toPrimitive, Symbol.iterator];

function refuseMisuse(): never {
  throw new UsageError(
    "The agent's second parameter got tracespec's context, but is used as something else. " +
      'Pass the input alone: `harness((input) => agent(input))`.',
  );
}

export function contextFor(
  run: Run,
  tools: ToolSet,
  history: AgentContext['history'],
  workspace: Workspace | undefined,
): AgentContext {
  let env: AgentContext['env'] | undefined;
  const context: AgentContext = {
    tools: toolsForRun(run, tools),
    record: (event) => recordInto(run, event),
    signal: run.signal,
    history,
    get cwd() {
      return workspace?.use() ?? process.cwd();
    },
    get env() {
      return (env ??= relayEnvironment(run));
    },
  };
  // An agent that wants only its signal, say, may well call the real tools by itself.
  const read = new Set<PropertyKey>();
  run.gate.expectsOwnWrappers = () => read.has('tools') || read.size === 0;
  return new Proxy(context, {
    get(target, key) {
      if (Object.hasOwn(target, key)) read.add(key);
      return MISUSES.includes(key) ? refuseMisuse : (Reflect.get(target, key) as unknown);
    },
  });
}
