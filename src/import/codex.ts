// Codex's session files, which it calls rollouts: items of the Responses API among lines of its own.
import { type Fields, fieldsOf, textOf } from '../formats/fields.ts';
import { ITEMS } from '../formats/openai-responses/items.ts';
import type { RunEndEvent, TraceEvent } from '../trace/events.ts';
import { type Gap, unseenPart } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import { buildTrace } from './build.ts';
import { failureOf, payloadOf, readTurns } from './codex-turns.ts';
import { conversationEvents } from './messages/turn.ts';
import type { SpreadSource } from './source.ts';
import { timeOf } from './time.ts';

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
    const lines = inOlderForm(given);
    const payloads = (type: string): Fields[] => lines.filter((line) => line.type === type).map(payloadOf);
    if (payloads('response_item').length === 0) return undefined;
    const [meta = {}] = payloads('session_meta');
    const turns = readTurns(lines, meta);
    const ends = payloads('event_msg').filter(({ type }) => TOOL_END.test(String(type)));
    const endOf = new Map(ends.map((end) => [end.call_id, end]));
    for (const turn of turns) {
      if ('type' in turn || turn.role !== 'tool') continue;
      const end = endOf.get(turn.id);
      if (end) Object.assign(turn, { isError: hasFailed(end), isDenied: end.status === 'declined' });
    }

    const id = textOf(meta.id) ?? undefined;
    const events = conversationEvents(turns);
    const input = events.find((event) => event.type === 'run-start')?.input;
    const bounds: TraceEvent[] = [
      { type: 'run-start', id, input, metadata: id ? { sessionId: id } : {}, at: timeOf(lines[0]!.timestamp) },
      { type: 'run-end', ...outcomeOf(payloads('event_msg')), at: timeOf(lines.at(-1)!.timestamp) },
    ];
    const gaps = gapsOf(payloads('response_item'), ends).map((gap) => ({ type: 'gap' as const, ...gap }));
    return buildTrace([bounds[0]!, ...events, ...gaps, bounds[1]!], context);
  },
};

/** Newer versions log a completed item where older ones had an event of each kind. A resumed session may have both. */
function inOlderForm(lines: readonly Fields[]): Fields[] {
  let turn = 0;
  const turnOf = lines.map((line) => (payloadOf(line).type === 'task_started' ? ++turn : turn));
  const older = new Set(turnOf.filter((_, place) => payloadOf(lines[place]!).type === 'user_message'));
  return lines.map((line, place) => {
    const isItem = payloadOf(line).type === 'item_completed' && !older.has(turnOf[place]!);
    const item = isItem ? fieldsOf(payloadOf(line).item) : {};
    if (item.type === 'UserMessage') return { ...line, payload: { type: 'user_message', message: item.content } };
    if (!TOOL_ITEM.test(String(item.type))) return line;
    return { ...line, payload: { ...item, type: 'exec_command_end', call_id: item.id } };
  });
}

/** A session ends as its last turn did. */
function outcomeOf(events: readonly Fields[]): Pick<RunEndEvent, 'status' | 'error'> {
  const lastTurn = events.slice(
    events.findLastIndex(({ type }) => type === 'task_started' || type === 'user_message') + 1,
  );
  const error = lastTurn.map(failureOf).findLast((message) => message !== undefined);
  if (error !== undefined) return { status: 'failed', error };
  return lastTurn.some(({ type }) => type === 'turn_aborted') ? { status: 'aborted' } : {};
}

function hasFailed({ exit_code, success, status, result }: Fields): boolean {
  const { Ok, Err } = fieldsOf(result);
  return (
    Boolean(exit_code) || status === 'failed' || success === false || Err !== undefined || fieldsOf(Ok).isError === true
  );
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
