import type { Run } from '../runtime/run.ts';
import { hookAiSdk } from './ai-sdk.ts';
import { guarded } from './hooks.ts';
import { hookLangChain } from './langchain.ts';
import { hookOpenAiAgents } from './openai-agents.ts';
import { guardReply } from './unreachable.ts';

/**
 * Runs the agent with the frameworks' global hooks in place. Called inside the run's scope. The hooks do nothing
 * outside a run, and are never removed: the agent of a stopped run goes on, and must find its tools still refused.
 */
export function withFrameworks<Result>(run: Run, agent: () => Result): Result {
  guarded(run, 'AI SDK', hookAiSdk);
  guarded(run, 'LangChain', hookLangChain);
  guarded(run, 'OpenAI Agents SDK', hookOpenAiAgents);
  if (run.beforeUnwrappedTool) run.watch(guardReply.bind(undefined, run));
  return agent();
}
