// LangChain messages: instances, their `toJSON` form, stored `{ type, data }` pairs, and Python's `model_dump`.
import { readBlocks } from '../../formats/anthropic/read.ts';
import { readSpend } from '../../formats/anthropic/usage.ts';
import { contentText, emptyAssistant, resultValue } from '../../formats/content.ts';
import {
  type Fields,
  fieldsOf,
  listOf,
  numberOf,
  optionalList,
  readEach,
  sumOf,
  textOf,
  wrongShape,
} from '../../formats/fields.ts';
import { addGrounding } from '../../formats/gemini/grounding.ts';
import { type AssistantEntry, openaiChat } from '../../formats/index.ts';
import { readBilling } from '../../formats/openai.ts';
import { addHostedCalls } from '../../formats/openai-chat/hosted.ts';
import { FINISH_REASONS, readAssistant } from '../../formats/openai-chat/read.ts';
import { addItem, ITEMS } from '../../formats/openai-responses/items.ts';
import { billedCalls } from '../../formats/openai-responses/read.ts';
import type { Billing, PartialUsage, RequestedCall } from '../../trace/events.ts';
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
    if (fieldsOf(body.additional_kwargs).lc_source === 'summarization')
      turns.push({ role: 'system', text, isSummary: true });
    else if (kind === 'ai') turns.push(readAi(body));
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

  const about = fieldsOf(message.response_metadata);
  const model = textOf(about.model_name ?? about.model);
  const said: AssistantEntry = {
    role: 'assistant',
    text: contentText(message.content, ''),
    toolCalls: byProvider,
    results: [...native.results.filter(({ id }) => id), ...results],
  };
  const billing = addProvidersFacts(said, message, model);
  const providersIds = new Set(said.toolCalls.map(({ id }) => id));
  said.toolCalls.push(...(byClient ?? []).filter(({ id }) => !id || !providersIds.has(id)));
  const finishReason = textOf(about.finish_reason ?? about.stop_reason ?? about.finishReason);
  // A reason that the chat format does not know is some other provider's.
  const gaps = FINISH_REASONS.has(finishReason ?? '') ? FINISH_REASONS.gaps(finishReason, said.toolCalls) : [];
  const costUsd = numberOf(about.cost ?? fieldsOf(about.usage ?? about.token_usage).cost);
  return {
    ...said,
    facts: { model, finishReason, usage: readUsage(fieldsOf(message.usage_metadata)), costUsd, billing, gaps },
  };
}

/** Adds the hosted calls that LangChain keeps in the provider's own form, and gives what the price depends on. */
function addProvidersFacts(said: AssistantEntry, message: Fields, model: string | null): Billing {
  const [extra, about] = [fieldsOf(message.additional_kwargs), fieldsOf(message.response_metadata)];
  const blocks = listOf(message.content).map(fieldsOf);
  // Python keeps the Responses API's items among the blocks.
  const items = [about.output, extra.tool_outputs, blocks.filter(({ type }) => ITEMS.has(String(type)))];
  const output = items.map(listOf).find((list) => list.length > 0) ?? [];
  const hosted = emptyAssistant();
  for (const item of output) addItem(hosted, fieldsOf(item));
  const known = new Set(said.toolCalls.map(({ id }) => id));
  const added = hosted.toolCalls.filter(({ id, executedBy }) => executedBy === 'provider' && !known.has(id));
  said.toolCalls.push(...added);
  said.results.push(...hosted.results.filter(({ id }) => added.some((call) => call.id === id)));
  if (said.toolCalls.length === 0) addHostedCalls(said, extra, about);
  const names = output.length > 0 ? billedCalls(output) : said.toolCalls.map(({ name }) => name);
  const grounding = addGrounding(said, [{ ...extra, ...about }], model);

  const usage = fieldsOf(about.usage ?? about.token_usage);
  const isAnthropics = 'cache_creation_input_tokens' in usage || 'server_tool_use' in usage || 'inference_geo' in usage;
  const stated = isAnthropics && 'input_tokens' in usage ? readSpend(about, blocks).billing : readBilling(about, names);
  const { input_token_details: input, output_token_details: generated } = fieldsOf(message.usage_metadata);
  const counts = {
    web_searches: grounding.units?.web_searches,
    cache_write_1h_tokens: fieldsOf(input).ephemeral_1h_input_tokens,
    input_audio_tokens: fieldsOf(input).audio,
    output_audio_tokens: fieldsOf(generated).audio,
    output_image_tokens: fieldsOf(generated).image,
  };
  const units = Object.entries(counts).flatMap(([unit, count]) =>
    numberOf(count) ? [[unit, numberOf(count)!] as const] : [],
  );
  const unpriced = [...(stated.unpriced ?? []), ...(grounding.unpriced ?? [])];
  return { ...stated, units: { ...stated.units, ...Object.fromEntries(units) }, unpriced };
}

const readCalls = (calls: readonly unknown[]): RequestedCall[] => readAssistant({ tool_calls: calls }).toolCalls;

function readUsage(usage: Fields): PartialUsage {
  const input = fieldsOf(usage.input_token_details);
  // Python moves cache writes to keys by lifetime, and leaves 0 in their place.
  const byLifetime = sumOf([input.ephemeral_5m_input_tokens, input.ephemeral_1h_input_tokens]);
  return {
    inputTokens: numberOf(usage.input_tokens),
    outputTokens: numberOf(usage.output_tokens),
    cacheReadTokens: numberOf(input.cache_read ?? input.priority_cache_read ?? input.flex_cache_read),
    cacheWriteTokens: byLifetime || numberOf(input.cache_creation),
    reasoningTokens: numberOf(fieldsOf(usage.output_token_details).reasoning),
  };
}
