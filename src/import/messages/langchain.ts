// LangChain messages: instances, their `toJSON` form, stored `{ type, data }` pairs, and Python's `model_dump`.
import { readBlocks } from '../../formats/anthropic/read.ts';
import { contentText, resultValue } from '../../formats/content.ts';
import {
  type Fields,
  fieldsOf,
  listOf,
  numberOf,
  optionalList,
  readEach,
  textOf,
  wrongShape,
} from '../../formats/fields.ts';
import { openaiChat } from '../../formats/index.ts';
import { readAssistant } from '../../formats/openai-chat/read.ts';
import type { PartialUsage, RequestedCall } from '../../trace/events.ts';
import { assertNoStrayList } from './stray-calls.ts';
import type { Turn } from './turn.ts';

const KINDS = /^(human|ai|system|tool|function|chat|generic|remove)(?:Message(?:Chunk)?)?$/i;

function kindOf(message: Fields): string | undefined {
  const getType = message._getType as (() => unknown) | undefined;
  const named = message.lc === 1 ? listOf(message.id).at(-1) : (message.type ?? getType?.call(message));
  // Langfuse logs them with a role in place of the type.
  if (!named && message.role === 'assistant' && message.additional_kwargs) return 'ai';
  return typeof named === 'string' ? KINDS.exec(named)?.[1]?.toLowerCase() : undefined;
}

const bodyOf = (message: Fields): Fields => fieldsOf(message.kwargs ?? message.data ?? message);

export const isLangChain = (message: Fields): boolean => kindOf(message) !== undefined && 'content' in bodyOf(message);

export function readLangChain(messages: readonly unknown[]): Turn[] {
  const turns: Turn[] = [];
  readEach(messages, 'message', (message) => {
    const [kind, body] = [kindOf(message), bodyOf(message)];
    const text = contentText(body.content);
    if (kind === 'ai') turns.push(readAi(body));
    else if (kind === 'human' || kind === 'system') turns.push({ role: kind === 'human' ? 'user' : kind, text });
    else if (kind === 'tool' || kind === 'function') {
      const [id, name] = [textOf(body.tool_call_id), textOf(body.name) ?? undefined];
      turns.push({ role: 'tool', id, name, result: resultValue(body.content), isError: body.status === 'error' });
    } else if (body.role) turns.push(...openaiChat.readConversation([body]));
    else if (kind !== 'remove') throw wrongShape('it', 'a LangChain message', message);
  });
  return turns;
}

function readAi(message: Fields): Turn {
  assertNoStrayList(message, /^(content|(invalid_)?tool_calls|tool_call_chunks)$/);
  const parsed = readCalls([
    ...optionalList(message.tool_calls, '`tool_calls`'),
    ...optionalList(message.invalid_tool_calls, '`invalid_tool_calls`'),
  ]);
  const blocks = listOf(message.content).map(fieldsOf);
  const ofType = (type: string): Fields[] => blocks.filter((block) => block.type === type);
  // The provider's own blocks show what it ran. Older versions keep the client's calls only in the provider's form.
  const native = readBlocks(blocks);
  const byProvider = [
    ...native.toolCalls.filter((call) => call.executedBy === 'provider'),
    ...readCalls(ofType('server_tool_call')).map((call) => ({ ...call, executedBy: 'provider' as const })),
  ];
  const byClient = [
    parsed,
    readAssistant(fieldsOf(message.additional_kwargs)).toolCalls,
    native.toolCalls.filter((call) => call.executedBy === 'client'),
    readCalls(ofType('tool_call')),
  ].find((calls) => calls.length > 0);
  const results = blocks
    .filter(({ type }) => type === 'server_tool_call_result' || type === 'server_tool_result')
    .map((block) => ({
      id: textOf(block.toolCallId ?? block.tool_call_id),
      result: block.output,
      isError: block.status === 'error',
    }));

  const providersIds = new Set(byProvider.map(({ id }) => id));
  const about = fieldsOf(message.response_metadata);
  return {
    role: 'assistant',
    text: contentText(message.content, ''),
    toolCalls: [...byProvider, ...(byClient ?? []).filter(({ id }) => !id || !providersIds.has(id))],
    results: [...native.results.filter(({ id }) => id), ...results],
    facts: {
      model: textOf(about.model_name ?? about.model),
      finishReason: textOf(about.finish_reason ?? about.stop_reason),
      usage: readUsage(fieldsOf(message.usage_metadata)),
    },
  };
}

const readCalls = (calls: readonly unknown[]): RequestedCall[] => readAssistant({ tool_calls: calls }).toolCalls;

function readUsage(usage: Fields): PartialUsage {
  return {
    inputTokens: numberOf(usage.input_tokens),
    outputTokens: numberOf(usage.output_tokens),
    cacheReadTokens: numberOf(fieldsOf(usage.input_token_details).cache_read),
    cacheWriteTokens: numberOf(fieldsOf(usage.input_token_details).cache_creation),
    reasoningTokens: numberOf(fieldsOf(usage.output_token_details).reasoning),
  };
}
