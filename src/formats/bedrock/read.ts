import { readJson } from '../../util/values.ts';
import { emptyAssistant, modelReply, offeredTool, parsedIfJson, readArgs, unpricedTools } from '../content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  numberOf,
  readEach,
  sumOf,
  textOf,
  wrongShape,
} from '../fields.ts';
import type { AssistantEntry, Entry, ModelReply, ModelRequest, ToolResult } from '../format.ts';
import { knownFinishReasons, knownKinds, knownUsage } from '../known.ts';
import { requiredTools } from '../tool-choice.ts';
import { modelId, modelIn } from './common.ts';

/** A block is an object with one key, which is its kind. */
const BLOCKS = knownKinds('block', {
  read: 'text toolUse toolResult citationsContent',
  harmless: 'reasoningContent citation image document video audio searchResult guardContent cachePoint',
});

const STOP_REASONS = knownFinishReasons({
  withCalls: 'tool_use',
  droppedCall: 'malformed_tool_use malformed_model_output',
  harmless: 'end_turn max_tokens stop_sequence guardrail_intervened content_filtered model_context_window_exceeded',
});

const USAGE = knownUsage({
  read: 'inputTokens outputTokens cacheReadInputTokens cacheWriteInputTokens cacheDetails',
  harmless: 'totalTokens cacheReadInputTokenCount cacheWriteInputTokenCount',
});

export function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  const model = modelIn(url);
  // A stored prompt has messages and tools of its own.
  const isStored = 'promptVariables' in request || model?.includes(':prompt/') === true;
  const messages = assertList(request.messages ?? (isStored ? [] : undefined), '`messages`');
  const system = blocksText(request.system);
  const output = fieldsOf(fieldsOf(fieldsOf(request.outputConfig).textFormat).structure);
  const choice = fieldsOf(fieldsOf(request.toolConfig).toolChoice);
  const tools = listOf(fieldsOf(request.toolConfig).tools).flatMap((given) => {
    const tool = fieldsOf(fieldsOf(given).toolSpec ?? fieldsOf(given).systemTool);
    return typeof tool.name === 'string' ? [offeredTool(tool.name, tool, fieldsOf(tool.inputSchema).json)] : [];
  });
  return {
    model,
    streamed: url.pathname.endsWith('-stream'),
    tools,
    requiredTools: requiredTools(tools, 'any' in choice || 'tool' in choice, fieldsOf(choice.tool).name),
    outputSchema: readJson(textOf(fieldsOf(output.jsonSchema).schema) ?? ''),
    // Anthropic's own tools, such as bash, are passed through.
    hasUnlistedTools: isStored || 'tools' in fieldsOf(request.additionalModelRequestFields),
    conversation: [...(system ? [{ role: 'system', text: system } as const] : []), ...readConversation(messages)],
  };
}

export function readConversation(messages: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  readEach(messages, 'message', ({ role, content }) => {
    const said = readBlocks(assertList(content, '`content`'));
    if (role === 'assistant') return void entries.push(said);
    if (role !== 'user' && role !== 'system') throw wrongShape('`role`', 'user, assistant or system', role);
    for (const result of said.results) entries.push({ role: 'tool', ...result });
    const text = blocksText(content);
    if (text || said.results.length === 0) entries.push({ role, text });
  });
  return entries;
}

export function readReply(body: unknown): ModelReply {
  const reply = assertFields(body, 'the reply');
  const { content } = assertFields(fieldsOf(reply.output).message, '`output.message`');
  return replyOf(assertList(content, '`content`'), reply);
}

/** `facts` are the fields beside a reply's `output`, which a stream gives in its last events. */
export function replyOf(blocks: readonly unknown[], facts: Fields, isCut?: (block: Fields) => boolean): ModelReply {
  const finishReason = textOf(facts.stopReason);
  const said = readBlocks(blocks, isCut);
  const usage = readUsage(fieldsOf(facts.usage));
  const isOptimized = fieldsOf(facts.performanceConfig).latency === 'optimized';
  return modelReply(said, {
    model: modelId(fieldsOf(fieldsOf(facts.trace).promptRouter).invokedModelId),
    usage,
    billing: {
      serviceTier: isOptimized ? 'optimized' : (textOf(fieldsOf(facts.serviceTier).type) ?? undefined),
      reported: usage ? { provider: 'aws', body: { usage: facts.usage } } : undefined,
      unpriced: [...USAGE.unpriced(facts.usage), ...unpricedTools(said.toolCalls)],
    },
    finishReason,
    unread: BLOCKS.unread(blocks.flatMap((block) => Object.keys(fieldsOf(block)))),
    gaps: STOP_REASONS.gaps(finishReason, said.toolCalls),
  });
}

/** `inputTokens` leaves out what was read from or written to the cache. */
function readUsage(usage: Fields): ModelReply['usage'] {
  if (numberOf(usage.inputTokens) === null) return null;
  return {
    inputTokens: sumOf([usage.inputTokens, usage.cacheReadInputTokens, usage.cacheWriteInputTokens]),
    outputTokens: numberOf(usage.outputTokens),
    cacheReadTokens: numberOf(usage.cacheReadInputTokens),
    cacheWriteTokens: numberOf(usage.cacheWriteInputTokens),
  };
}

function readBlocks(blocks: readonly unknown[], isCut?: (block: Fields) => boolean): AssistantEntry {
  const said = emptyAssistant();
  readEach(blocks, 'block', (block) => {
    said.text += textOf(block.text) ?? blocksText(fieldsOf(block.citationsContent).content);
    if (block.toolResult) said.results.push(readResult(assertFields(block.toolResult, '`toolResult`')));
    if (!block.toolUse) return;
    const { toolUseId, name, input, type } = fieldsOf(block.toolUse);
    said.toolCalls.push({
      id: textOf(toolUseId),
      name: assertText(name, "a tool call's `name`"),
      ...readArgs(input, isCut?.(block)),
      executedBy: type === 'server_tool_use' ? 'provider' : 'client',
    });
  });
  return said;
}

/** Only some models take a `status`, so a result without one may still be an error. */
function readResult({ toolUseId, content, status }: Fields): ToolResult {
  const blocks = listOf(content).map(fieldsOf);
  const isText = blocks.length > 0 && blocks.every(({ text }) => typeof text === 'string');
  const result = isText
    ? parsedIfJson(blocksText(blocks), blocks[0])
    : blocks.length === 1 && 'json' in blocks[0]!
      ? blocks[0].json
      : content;
  return { id: textOf(toolUseId), result, isError: status == null ? undefined : status === 'error' };
}

/** The words of a list of blocks, with those that are marked for a guardrail. */
export function blocksText(blocks: unknown): string {
  const texts = listOf(blocks)
    .map(fieldsOf)
    .map(({ text, guardContent }) => text ?? fieldsOf(fieldsOf(guardContent).text).text);
  return texts.filter(textOf).join('\n');
}
