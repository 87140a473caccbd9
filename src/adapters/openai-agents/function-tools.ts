// The SDK knows a tool by its `invoke`, so that cannot simply be replaced: the runner must go on reading its own.
import type { AdapterApi, AdapterScope } from '../api/index.ts';
import { activeAgent, currentContext } from './context.ts';
import { type AgentTool, type FunctionTool, type Invoke, type InvokeParams } from './invoke.ts';

export interface WatchedTool extends FunctionTool {
  /** Whether the user listed it in an agent's `tools`, and so may call it directly. */
  isListed: boolean;
  /** The call that the runner is about to make. */
  next?: { id: string; run: Invoke } | undefined;
}

type OnDirectCall = (scope: AdapterScope, tool: WatchedTool, params: InvokeParams) => Promise<unknown>;

/** By the getter that stands before a tool's `invoke`, since a spy may take its place. */
const watched = new WeakMap<object, WatchedTool>();

const getterOf = (tool: AgentTool): object =>
  Reflect.get(Object.getOwnPropertyDescriptor(tool, 'invoke') ?? {}, 'get') as object;

/** The tools of the agents that a runner has started in this run. */
export const shownTools = (): Set<AgentTool> => new Set();

/** Stands before a function tool's `invoke` inside runs. Gives nothing for another kind of tool, or a frozen one. */
export function watchTool(api: AdapterApi, tool: AgentTool, onDirectCall: OnDirectCall): WatchedTool | undefined {
  if (tool.type !== 'function') return undefined;
  const known = watched.get(getterOf(tool));
  if (known) return known;

  const { invoke } = tool;
  const entry: WatchedTool = { tool, invoke, isListed: false };
  const standIn: Invoke = (...params) => {
    const { next } = entry;
    if (next && next.id === params[2]?.toolCall?.callId) {
      entry.next = undefined;
      return next.run(...params);
    }
    const scope = api.current();
    return scope ? onDirectCall(scope, entry, params) : invoke.apply(tool, params);
  };
  const get = (): Invoke => {
    const scope = api.current();
    return scope && (entry.next || (entry.isListed && !isRunnerReading(scope, tool))) ? standIn : invoke;
  };
  if (!api.intercept(tool, 'invoke', { get })) return undefined;
  watched.set(getterOf(tool), entry);
  return entry;
}

/** The runner looks at a tool between the model's request and the call, or when it resumes a state from another run. */
function isRunnerReading(scope: AdapterScope, tool: AgentTool): boolean {
  if (!currentContext()?.active) return false;
  if (!scope.state(shownTools).has(tool)) return !scope.call && activeAgent() !== undefined;
  return scope.openToolCalls().some(({ name, state }) => state !== 'started' && name.split('.').at(-1) === tool.name);
}
