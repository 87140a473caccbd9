// The dialogue of a Codex session, with what each reply used.
import { contentText, emptyAssistant } from '../formats/content.ts';
import { type Fields, fieldsOf, numberOf, textOf } from '../formats/fields.ts';
import { type ModelReply, openaiResponses } from '../formats/index.ts';
import { hostedUnits } from '../formats/openai.ts';
import { billedCalls } from '../formats/openai-responses/read.ts';
import type { TraceEvent } from '../trace/events.ts';
import { isRecord } from '../util/values.ts';
import type { ReplyFacts, Turn } from './messages/turn.ts';
import { timeOf } from './time.ts';

/** What Codex itself sends in the user's role. */
const NOT_THE_USER = /^\s*(<[a-z_ ]+[ >]|# AGENTS\.md)/;

export const payloadOf = (line: Fields): Fields => fieldsOf(line.payload);

/** The error that ended a turn, if this event tells of one. */
export function failureOf({ type, error }: Fields): string | undefined {
  return type === 'task_complete' && isRecord(error) ? (textOf(error.message) ?? 'the turn failed') : undefined;
}

/** Each token count closes one reply of the model. Older versions log a reply's count before its items. */
export function readTurns(lines: readonly Fields[], meta: Fields): (Turn | TraceEvent)[] {
  const isSubAgent = isRecord(meta.source) && 'subagent' in meta.source;
  const turns: (Turn | TraceEvent)[] = [];
  const replies: Turn[] = [];
  const spends: ReplyFacts[] = [];
  const logsUser = lines.some((line) => payloadOf(line).type === 'user_message');
  let items: Fields[] = [];
  let settings: Fields = {};
  let total: Fields = {};
  const asked = (): Pick<ReplyFacts, 'model' | 'provider'> => ({
    model: textOf(settings.model),
    provider: textOf(settings.model_provider_id ?? meta.model_provider) ?? undefined,
  });
  const flush = (isOneReply: boolean): void => {
    const read: Turn[] = openaiResponses.readConversation(items);
    // A reply may hold nothing but reasoning.
    if (isOneReply && items.at(-1)?.type === 'reasoning') read.push(emptyAssistant());
    for (const turn of isOneReply ? joinReplies(read) : read) {
      turns.push(turn);
      if (turn.role === 'assistant') replies.push(Object.assign(turn, { facts: asked() }));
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
        ...asked(),
        usage: counts.last_token_usage
          ? usageBetween({}, fieldsOf(counts.last_token_usage))
          : usageBetween(total, latest),
        billing: { ...billing, units: hostedUnits(billedCalls(items)) },
      });
      total = latest;
      flush(true);
    } else if (payload.type === 'token_count' || payload.type === 'task_complete' || payload.type === 'turn_aborted') {
      // A reply that was cut, or whose server counts no tokens, must not take the next one's count.
      flush(payload.type === 'token_count');
      for (const { facts } of replies.slice(spends.length)) spends.push(facts!);
      const message = failureOf(payload);
      if (message !== undefined) turns.push({ type: 'model-error', ...asked(), message });
    }
  }
  flush(false);

  for (const reply of replies) reply.facts = spends.shift() ?? reply.facts!;
  // A compaction is a request whose reply is not an item.
  const unseen = spends.map((facts) => ({ ...emptyAssistant(), facts }));
  return turns.toSpliced(Math.max(0, turns.indexOf(replies.at(-1)!)), 0, ...unseen);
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
