// Result files of tau-bench and tau2-bench.
import { reportsFailure } from '../collector/tool-errors.ts';
import { assertList, type Fields, fieldsOf, listOf, numberOf, readEach, textOf } from '../formats/fields.ts';
import { openaiChat } from '../formats/index.ts';
import { readSpend } from '../formats/openai.ts';
import type { RunEndEvent, TraceEvent } from '../trace/events.ts';
import type { Metadata, Trace } from '../trace/trace.ts';
import { isList } from '../util/values.ts';
import { buildTrace } from './build.ts';
import { readMessages } from './messages/dialects.ts';
import { assertNoStrayList } from './messages/stray-calls.ts';
import { conversationEvents, type Turn } from './messages/turn.ts';
import type { Context, WholeSource } from './source.ts';

export const tauBench: WholeSource = {
  recognises: (record) => 'traj' in record && 'task_id' in record,
  read(run, context) {
    const events = conversationEvents(readMessages(assertList(run.traj, '`traj`')));
    return [build(run, events, { reward: run.reward }, { error: fieldsOf(run.info).error }, context)];
  },
};

export const tau2Bench: WholeSource = {
  recognises: (record) => isList(record.simulations) || ('task_id' in record && 'termination_reason' in record),
  read(results, context) {
    if (!isList(results.simulations)) return [readSimulation(results, null, context)];
    if (results.simulations.length === 0) throw new Error('`simulations` is empty');
    const model = textOf(fieldsOf(fieldsOf(results.info).agent_info).llm);
    const traces: Trace[] = [];
    readEach(results.simulations, 'simulation', (run) => traces.push(readSimulation(run, model, context)));
    return traces;
  },
};

/** The simulated user has tools and spend of its own, which are not the agent's. */
function readSimulation(run: Fields, model: string | null, context: Context): Trace {
  const messages = assertList(run.messages, '`messages`')
    .flatMap((message) => fieldsOf(message).tool_messages ?? [message])
    .filter((message) => {
      const { role, requestor, tool_calls, content } = fieldsOf(message);
      return role === 'user' ? Boolean(content) || listOf(tool_calls).length === 0 : requestor !== 'user';
    })
    .map((message): Fields => ({ tool_call_id: fieldsOf(message).id, ...fieldsOf(message) }));
  readEach(messages, 'message', (message) => assertNoStrayList(message, /^tool_calls$/));
  const turns = openaiChat.readConversation(messages).map((entry, index): Turn => {
    const { error, usage, cost } = messages[index]!;
    if (entry.role === 'tool') return { isError: error === true, ...entry };
    return { facts: { model, usage: readSpend(usage).usage, costUsd: numberOf(cost) }, ...entry };
  });

  // The opening greeting is fixed text, not a reply of the model.
  const [first] = turns;
  const isGreeting = first?.role === 'assistant' && first.toolCalls.length === 0 && !first.facts?.usage;
  const events = conversationEvents(turns.slice(isGreeting ? 1 : 0));
  if (isGreeting) events.unshift({ type: 'message', role: 'assistant', text: first.text });

  const reason = textOf(run.termination_reason);
  const seconds = numberOf(run.duration);
  const end = {
    costUsd: numberOf(run.agent_cost),
    durationMs: seconds === null ? undefined : seconds * 1000,
    error: reason?.endsWith('_stop') ? null : reason,
  };
  return build(run, events, { reward: fieldsOf(run.reward_info).reward }, end, context);
}

function build(run: Fields, events: TraceEvent[], score: Metadata, end: Partial<RunEndEvent>, context: Context): Trace {
  const metadata = { taskId: run.task_id, trial: run.trial ?? null, reward: score.reward ?? null };
  const id = [metadata.taskId, metadata.trial].filter((part) => /string|number/.test(typeof part)).join('/');
  const { prices, isToolError = isFailure } = context.options;
  events.unshift({ type: 'run-start', id, metadata });
  events.push({ type: 'run-end', ...end });
  return buildTrace(events, { ...context, options: { prices, isToolError } });
}

/** Both benchmarks' tools report a failure as text that begins "Error". */
function isFailure(result: unknown): boolean {
  return typeof result === 'string' ? result.startsWith('Error') : reportsFailure(result);
}
