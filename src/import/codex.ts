// Codex's session files, which it calls rollouts: items of the Responses API among lines of its own.
import { contentText, emptyAssistant } from '../formats/content.ts';
import { type Fields, fieldsOf, numberOf, textOf } from '../formats/fields.ts';
import { type ModelReply, openaiResponses } from '../formats/index.ts';
import { hostedUnits } from '../formats/openai.ts';
import { ITEMS } from '../formats/openai-responses/items.ts';
import { billedCalls } from '../formats/openai-responses/read.ts';
import type { TraceEvent } from '../trace/events.ts';
import { type Gap, unseenPart } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { buildTrace } from './build.ts';
import { conversationEvents, type Turn } from './messages/turn.ts';
import type { SpreadSource } from './source.ts';
import { timeOf } from './time.ts';

/** What Codex itself sends in the user's role. */
const NOT_THE_USER = /^\s*(<[a-z_ ]+[ >]|# AGENTS\.md)/;

/** The events that end a command, a patch or an MCP call. */
const TOOL_END = /^(exec_command|patch_apply|mcp_tool_call)_end$/;
const TOOL_ITEM = /^(CommandExecution|FileChange|McpToolCall)$/;

export const codex: SpreadSource<Fields> = {
  noun: 'a line of a Codex session',
  noRuns: 'the session holds no message and no tool call',
  recognises: ({ type, payload }) =>
    isRecord(payload) && /^(session_meta|turn_context|response_item|event_msg|compacted)$/.test(String(type)),
  accepts: (line) => typeof line.type === 'string',
  split: (line) => [[null, line]],
  read(given, context) {
    const lines = given.some((line) => payloadOf(line).type === 'user_message') ? given : given.map(inOlderForm);
    const payloads = (type: string): Fields[] => lines.filter((line) => line.type === type).map(payloadOf);
    if (payloads('response_item').length === 0) return undefined;
    const [meta = {}] = payloads('session_meta');
    const turns = readTurns(lines, isRecord(meta.source) && 'subagent' in meta.source);
    const ends = payloads('event_msg').filter(({ type }) => TOOL_END.test(String(type)));
    const failed = new Map(ends.map((end) => [end.call_id, hasFailed(end)]));
    for (const turn of turns) if (turn.role === 'tool') turn.isError = failed.get(turn.id) ?? turn.isError;

    const id = textOf(meta.id) ?? undefined;
    const events = conversationEvents(turns);
    const input = events.find((event) => event.type === 'run-start')?.input;
    const bounds: TraceEvent[] = [
      { type: 'run-start', id, input, metadata: id ? { sessionId: id } : {}, at: timeOf(lines[0]!.timestamp) },
      { type: 'run-end', at: timeOf(lines.at(-1)!.timestamp) },
    ];
    const gaps = gapsOf(payloads('response_item'), ends).map((gap) => ({ type: 'gap' as const, ...gap }));
    return buildTrace([bounds[0]!, ...events, ...gaps, bounds[1]!], context);
  },
};

const payloadOf = (line: Fields): Fields => fieldsOf(line.payload);

/** Newer versions log a completed item where older ones had an event of each kind. */
function inOlderForm(line: Fields): Fields {
  const item = payloadOf(line).type === 'item_completed' ? fieldsOf(payloadOf(line).item) : {};
  if (item.type === 'UserMessage') return { ...line, payload: { type: 'user_message', message: item.content } };
  if (!TOOL_ITEM.test(String(item.type))) return line;
  return { ...line, payload: { ...item, type: 'exec_command_end', call_id: item.id } };
}

function hasFailed({ exit_code, success, status, result }: Fields): boolean {
  const { Ok, Err } = fieldsOf(result);
  return (
    Boolean(exit_code) ||
    /^(failed|declined)$/.test(String(status)) ||
    success === false ||
    Err !== undefined ||
    fieldsOf(Ok).isError === true
  );
}

/** Each new token count closes one reply of the model. */
function readTurns(lines: readonly Fields[], isSubAgent: boolean): Turn[] {
  const turns: Turn[] = [];
  const spends: Partial<ModelReply>[] = [];
  const logsUser = lines.some((line) => payloadOf(line).type === 'user_message');
  let items: Fields[] = [];
  let settings: Fields = {};
  let total: Fields = {};
  const flush = (isOneReply: boolean): void => {
    const read: Turn[] = openaiResponses.readConversation(items);
    for (const turn of isOneReply ? joinReplies(read) : read) {
      turns.push(turn.role === 'assistant' ? { ...turn, facts: { model: textOf(settings.model) } } : turn);
    }
    items = [];
  };

  for (const line of lines) {
    const payload = payloadOf(line);
    const counts = fieldsOf(payload.info);
    const latest = fieldsOf(counts.total_token_usage);
    if (line.type === 'turn_context' || payload.thread_settings) {
      flush(false);
      settings = { ...settings, ...fieldsOf(payload.thread_settings ?? payload) };
    } else if (line.type === 'response_item') {
      const isUsers = !logsUser && !isSubAgent && !NOT_THE_USER.test(contentText(payload.content));
      if (payload.role !== 'user' || isUsers) items.push(payload);
    } else if (payload.type === 'user_message' && !isSubAgent) {
      items.push({ role: 'user', content: payload.message });
    } else if (payload.type === 'token_count' && latest.input_tokens && latest.input_tokens !== total.input_tokens) {
      const billing = { serviceTier: textOf(settings.service_tier) ?? undefined, pricedAt: timeOf(line.timestamp) };
      spends.push({
        model: textOf(settings.model),
        usage: counts.last_token_usage
          ? usageBetween({}, fieldsOf(counts.last_token_usage))
          : usageBetween(total, latest),
        billing: { ...billing, units: hostedUnits(billedCalls(items)) },
      });
      total = latest;
      flush(true);
    }
  }
  flush(false);

  for (const turn of turns) if (turn.role === 'assistant') turn.facts = spends.shift() ?? turn.facts!;
  // A compaction is a request whose reply is not an item.
  const unseen = spends.map((facts) => ({ ...emptyAssistant(), facts }));
  return turns.toSpliced(
    Math.max(
      0,
      turns.findLastIndex(({ role }) => role === 'assistant'),
    ),
    0,
    ...unseen,
  );
}

/** Codex logs a call's result as soon as it has one, which may be before the reply's next call. */
function joinReplies(turns: readonly Turn[]): Turn[] {
  let reply: Extract<Turn, { role: 'assistant' }> | undefined;
  return turns.filter((turn) => {
    if (turn.role === 'user') reply = undefined;
    if (turn.role !== 'assistant') return true;
    if (reply) {
      reply.text = [reply.text, turn.text].filter(Boolean).join('\n');
      reply.toolCalls.push(...turn.toolCalls);
      reply.results.push(...turn.results);
    }
    reply ??= turn;
    return reply === turn;
  });
}

function usageBetween(before: Fields, after: Fields): ModelReply['usage'] {
  const added = (key: string): number => (numberOf(after[key]) ?? 0) - (numberOf(before[key]) ?? 0);
  return {
    inputTokens: added('input_tokens'),
    outputTokens: added('output_tokens'),
    cacheReadTokens: added('cached_input_tokens'),
    cacheWriteTokens: added('cache_write_input_tokens'),
    reasoningTokens: added('reasoning_output_tokens'),
  };
}

function gapsOf(items: readonly Fields[], ends: readonly Fields[]): Gap[] {
  const kinds = items.map(({ type }) => type).filter((type) => type !== 'ghost_snapshot');
  const reasons = ITEMS.unread(kinds).map((what) => `the session holds ${what}, which may be a tool call.`);
  const ids = new Set(items.map((item) => item.call_id));
  const runsCode = items.some(({ type, name }) => type === 'custom_tool_call' && name === 'exec');
  if (runsCode || ends.some((end) => !ids.has(end.call_id))) {
    reasons.push(
      "tools were called from code, such as that of Codex's `exec` tool, and those calls are not items of the session.",
    );
  }
  const hasSubAgent = items.some(({ name }) => name === 'spawn_agent');
  return [
    ...reasons.map((reason) => ({ missing: 'calls' as const, reason })),
    ...(hasSubAgent
      ? unseenPart('a sub-agent ran whose messages are not here. Codex keeps them in a file of their own.')
      : []),
  ];
}
