// Harbor's Agent Trajectory Interchange Format.
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { contentText, readArgs, resultValue } from '../formats/content.ts';
import {
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  numberOf,
  optionalList,
  readEach,
  textOf,
  wrongShape,
} from '../formats/fields.ts';
import { preview } from '../redact/preview.ts';
import type { PartialUsage, RequestedCall, TraceEvent } from '../trace/events.ts';
import { CALLS_AND_USAGE, type Gap } from '../trace/trace.ts';
import { buildTrace } from './build.ts';
import { readJsonFile } from './json-file.ts';
import { assertNoStrayList } from './messages/stray-calls.ts';
import type { WholeSource } from './source.ts';
import { timeOf } from './time.ts';
import { readTools } from './tool-definitions.ts';

interface Reading {
  events: TraceEvent[];
  /** The file, whose folder holds the trajectories that it links to. */
  path: string | undefined;
  /** Sub-agents' trajectories that the file itself holds, by id. */
  embedded: Map<unknown, unknown>;
  visited: Set<unknown>;
  hasTotals: boolean;
}

/** Where a sub-agent's calls belong. */
type Within = { parentId: string | null; agent: string | null };

export const atif: WholeSource = {
  recognises: (record) => textOf(record.schema_version)?.startsWith('ATIF-') === true,
  read(trajectory, context) {
    const { schema_version: version, session_id: session, final_metrics: given } = trajectory;
    if (!(version as string).startsWith('ATIF-v1.')) throw wrongShape('`schema_version`', 'ATIF-v1.x', version);
    const totals = fieldsOf(given);
    const reading: Reading = {
      events: [],
      path: context.path,
      embedded: new Map(),
      visited: new Set([context.path && basename(context.path)]),
      hasTotals: numberOf(totals.total_prompt_tokens) !== null,
    };
    readTrajectory(trajectory, reading);

    const { events } = reading;
    const agent = fieldsOf(trajectory.agent);
    const [id, agentType] = [textOf(session) ?? undefined, textOf(agent.name) ?? undefined];
    const input = events.filter((event) => event.type === 'message').find(({ role }) => role === 'user')?.text;
    const replies = events.filter((event) => event.type === 'model-call');
    const tools = readTools(agent.tool_definitions);
    events.unshift(
      { type: 'run-start', id, input, metadata: { sessionId: id, agentType } },
      // The definitions need not be complete, so they make no call invalid.
      {
        type: 'tools',
        tools: tools.length > 0 ? [...tools, ...replies.flatMap((reply) => reply.toolCalls ?? [])] : [],
      },
    );
    const at = timeOf(fieldsOf(listOf(trajectory.steps).at(-1)).timestamp);
    const costUsd = numberOf(totals.total_cost_usd);
    events.push({ type: 'run-end', output: replies.at(-1)?.text, usage: usageOf(totals, 'total_'), costUsd, at });
    return [buildTrace(events, context)];
  },
};

/** A sub-agent gives its calls only: its spend is in the parent's `final_metrics`. */
function readTrajectory(trajectory: Fields, reading: Reading, within?: Within): void {
  const { events, embedded } = reading;
  for (const each of listOf(trajectory.subagent_trajectories)) embedded.set(fieldsOf(each).trajectory_id, each);
  readEach(assertList(trajectory.steps, '`steps`'), 'step', (step) => {
    if (step.is_copied_context) return;
    const [at, text, { source }] = [timeOf(step.timestamp), contentText(step.message), step];
    if (source !== 'agent' && source !== 'user' && source !== 'system') {
      throw wrongShape('`source`', 'system, user or agent', source);
    }
    assertNoStrayList(step, /^tool_calls$/);
    const toolCalls = optionalList(step.tool_calls, '`tool_calls`').map(readCall);
    if (source !== 'agent' && toolCalls.length > 0) throw wrongShape('the `source` of tool calls', 'agent', source);
    if (within) {
      for (const call of toolCalls) events.push({ ...call, ...within, type: 'tool-start', witness: 'wire', at });
    } else if (source === 'agent') {
      const metrics = fieldsOf(step.metrics);
      const model = textOf(step.model_name ?? fieldsOf(trajectory.agent).model_name);
      const spend = { usage: usageOf(metrics, ''), costUsd: numberOf(metrics.cost_usd) };
      events.push({ type: 'model-call', witness: 'wire', model, text, toolCalls, ...spend, at });
    } else {
      events.push({ type: 'message', role: source, text, at });
    }

    const results = listOf(fieldsOf(step.observation).results).map(fieldsOf);
    for (const result of results) {
      for (const link of listOf(result.subagent_trajectory_ref)) {
        follow(fieldsOf(link), reading, textOf(result.source_call_id) ?? within?.parentId ?? null);
      }
    }
    endCalls(toolCalls, results, events);
  });
  const rest = textOf(trajectory.continued_trajectory_ref);
  if (rest) lack(reading, CALLS_AND_USAGE, `the run continues in ${preview(rest)}, which is read as a run of its own.`);
}

/** A result that names no call is that of the call in the same place, or else of the whole step. */
function endCalls(calls: readonly RequestedCall[], results: readonly Fields[], events: TraceEvent[]): void {
  const end = (call: Partial<RequestedCall>, { content }: Fields): number =>
    events.push({ type: 'tool-end', witness: 'wire', id: call.id, name: call.name, result: resultValue(content) });
  const unnamed = results.filter((result) => !textOf(result.source_call_id));
  const answered = new Set<unknown>();
  for (const result of results) {
    const id = textOf(result.source_call_id);
    if (!id) continue;
    answered.add(id);
    end({ id }, result);
  }
  for (const [index, call] of calls.entries()) {
    const result = unnamed.length === calls.length ? unnamed[index] : unnamed.at(-1);
    if (result && !answered.has(call.id)) end(call, result);
  }
}

function follow(link: Fields, reading: Reading, parentId: string | null): void {
  // Only the name is taken from the link, so that a file cannot have one outside its folder read.
  const name = basename(textOf(link.trajectory_path) ?? '');
  const key = link.trajectory_id ?? name;
  if (key && reading.visited.has(key)) return;
  reading.visited.add(key);

  const file = name.endsWith('.json') && reading.path && join(dirname(reading.path), name);
  const linked = reading.embedded.get(key) ?? (file && existsSync(file) ? readJsonFile(file) : undefined);
  const reason = `a sub-agent's steps are in ${preview(key || link.session_id)}`;
  if (!reading.hasTotals) lack(reading, ['usage'], `${reason}, and there are no \`final_metrics\`.`);
  if (!linked) return lack(reading, ['calls'], `${reason}, which was not found beside the trajectory.`);
  readTrajectory(fieldsOf(linked), reading, { parentId, agent: textOf(fieldsOf(fieldsOf(linked).agent).name) });
}

function lack({ events }: Reading, kinds: readonly Gap['missing'][], reason: string): void {
  for (const missing of kinds) events.push({ type: 'gap', missing, reason });
}

function readCall(given: unknown): RequestedCall {
  const call = fieldsOf(given);
  const name = assertText(call.function_name, "a tool call's `function_name`");
  return { id: textOf(call.tool_call_id), name, ...readArgs(call.arguments) };
}

function usageOf(metrics: Fields, prefix: string): PartialUsage {
  return {
    inputTokens: numberOf(metrics[`${prefix}prompt_tokens`]),
    outputTokens: numberOf(metrics[`${prefix}completion_tokens`]),
    cacheReadTokens: numberOf(metrics[`${prefix}cached_tokens`]),
    cacheWriteTokens: numberOf(fieldsOf(metrics.extra)[`${prefix}cache_creation_input_tokens`]),
  };
}
