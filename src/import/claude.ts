import { isCallShaped } from '../formats/content.ts';
import { type Fields, fieldsOf, listOf, readEach, textOf } from '../formats/fields.ts';
import { preview } from '../redact/preview.ts';
import type { TraceEvent } from '../trace/events.ts';
import { seal } from '../trace/stored.ts';
import { buildTrace } from './build.ts';
import { ClaudeMessages, UNDERCOUNTED } from './claude-messages.ts';
import { isMessage } from './messages/dialects.ts';
import { foreign } from './messages/stray-calls.ts';
import type { SpreadSource } from './source.ts';

/** Lines that can come first and name no session. */
const OPENING_LINES = /^(summary|file-history-snapshot|control_(request|response))$/;

/** Claude Code's session files, and the Claude Agent SDK's messages. */
export const claude: SpreadSource<Fields> = {
  noun: 'a Claude message',
  noRuns: 'the session holds no message of the user or the assistant',
  recognises(line) {
    if (typeof line.type !== 'string') return false;
    if (line.type === 'user' || line.type === 'assistant') return line.message !== undefined;
    // Other formats' messages may be logged with a session's id too.
    const hasSession = (line.sessionId ?? line.session_id) !== undefined;
    return OPENING_LINES.test(line.type) || (hasSession && (line.subtype !== undefined || !isMessage(line)));
  },
  accepts: (line) => typeof line.type === 'string',
  // A session file is one run, though a resumed one has several ids in it. A log of the SDK may hold many.
  split: (line) => [[textOf(line.session_id), line]],
  read(lines, context) {
    if (!lines.some(({ type }) => type === 'user' || type === 'assistant')) return undefined;
    const events: TraceEvent[] = [];
    const reader = new ClaudeMessages((event) => events.push(event));
    readEach(lines, 'message', (line) => {
      assertKnownKinds(line);
      reader.read(line);
    });
    reader.end();

    const named = lines.findLast((line) => line.sessionId ?? line.session_id);
    const id = textOf(named?.sessionId ?? named?.session_id) ?? undefined;
    const input = events.find((event) => event.type === 'message')?.text;
    const output = events
      .filter((event) => event.type === 'model-call')
      .findLast((each) => each.text && !each.parentId);
    events.unshift(
      { type: 'run-start', id, input, metadata: id ? { sessionId: id } : {} },
      { type: 'run-end', output: output?.text },
    );

    // The counts that are there stay in the metrics, as lower bounds. Given to the builder, this gap would erase them.
    const kept = events.filter((event) => event.type !== 'gap' || event.reason !== UNDERCOUNTED);
    const trace = buildTrace(kept, context);
    if (kept.length === events.length) return trace;
    return seal({ ...trace, gaps: [...trace.gaps, { missing: 'usage', reason: UNDERCOUNTED }] });
  },
};

/** Kinds of line and of block come and go, and most can be ignored, but not one that holds a message or a call. */
function assertKnownKinds({ type, message }: Fields): void {
  if (fieldsOf(message).parts)
    throw foreign("a line like Claude Code's whose message has `parts`, as Qwen Code writes,");
  if (type !== 'user' && type !== 'assistant' && fieldsOf(message).content) {
    throw foreign(`a message in a ${preview(type)} line`);
  }
  const blocks = listOf(fieldsOf(message).content).map(fieldsOf);
  const stray = blocks.find((block) => isCallShaped(block) && !textOf(block.type)?.endsWith('tool_use'));
  if (stray) throw foreign(`a call in a ${preview(stray.type)} block`);
}
