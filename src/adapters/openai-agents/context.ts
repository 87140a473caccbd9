import type { AsyncLocalStorage } from 'node:async_hooks';

export interface Span {
  spanData?: { type: string; name?: string; agent_name?: string };
}

interface Context {
  active?: boolean;
  span?: Span;
}

const STORAGE = Symbol.for('openai.agents.core.asyncLocalStorage');

/** The SDK keeps a trace and its current span even when tracing is off. A runner always works inside a trace. */
export function currentContext(): Context | undefined {
  return (Reflect.get(globalThis, STORAGE) as AsyncLocalStorage<Context> | undefined)?.getStore();
}

/** The name of the agent whose turn the runner is taking. */
export function activeAgent(): string | undefined {
  const span = currentContext()?.span?.spanData;
  return span?.type === 'agent' ? span.name : span?.agent_name;
}
