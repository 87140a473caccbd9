import { contentText, emptyAssistant, errorText, modelReply, offeredTool, readArgs, resultValue } from '../content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  readEach,
  textOf,
  wrongShape,
} from '../fields.ts';
import type { AssistantEntry, Entry, ModelReply, ModelRequest, ToolResult } from '../format.ts';
import { knownFinishReasons, knownKinds } from '../known.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { requiredTools } from '../tool-choice.ts';
import { readSpend } from './usage.ts';

export const BLOCKS = knownKinds('block', {
  read: `text tool_use server_tool_use mcp_tool_use mcp_tool_result tool_result web_search_tool_result
    web_fetch_tool_result advisor_tool_result code_execution_tool_result bash_code_execution_tool_result
    text_editor_code_execution_tool_result tool_search_tool_result fallback`,
  harmless: 'thinking redacted_thinking container_upload compaction mcp_tool_listing',
});

export const FINISH_REASONS = knownFinishReasons({
  withCalls: 'tool_use',
  droppedCall: 'schema_enforcement_failed',
  harmless:
    'end_turn max_tokens stop_sequence pause_turn server_timeout compaction refusal model_context_window_exceeded',
});

export function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  const messages = assertList(request.messages, '`messages`');
  const added = messages
    .flatMap((message) => listOf(fieldsOf(message).content))
    .filter((block) => fieldsOf(block).type === 'tool_addition')
    .map((block) => fieldsOf(fieldsOf(block).tool).definition);
  const tools = [...listOf(request.tools), ...added].map(fieldsOf);
  const offered = tools.flatMap((tool) =>
    typeof tool.name === 'string' ? [offeredTool(tool.name, tool, tool.input_schema)] : [],
  );
  const choice = fieldsOf(request.tool_choice);
  const system = contentText(request.system);
  return {
    model: textOf(request.model) ?? /\/models\/([^/]+):/.exec(url.pathname)?.[1] ?? null,
    streamed: request.stream === true,
    tools: offered,
    requiredTools: requiredTools(offered, choice.type === 'any' || choice.type === 'tool', choice.name),
    outputSchema: outputSchemaIn(fieldsOf(request.output_config).format ?? request.output_format),
    hasUnlistedTools: tools.some(({ type }) => textOf(type)?.includes('_toolset_')),
    conversation: readConversation(system ? [{ role: 'system', content: system }, ...messages] : messages),
  };
}

export function readConversation(messages: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  readEach(messages, 'message', ({ role, content }) => {
    // It only changes a setting.
    if (role === 'system' && content == null) return;
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : assertList(content, '`content`');
    if (role === 'assistant') return void entries.push(readBlocks(blocks));
    if (role !== 'user' && role !== 'system') throw wrongShape('`role`', 'user, assistant or system', role);

    const results = blocks.map(fieldsOf).filter(isResult);
    for (const block of results) entries.push({ role: 'tool', ...readResult(block) });
    const text = contentText(blocks);
    if (text || results.length === 0) entries.push({ role, text });
  });
  return entries;
}

export function readReply(body: unknown): ModelReply {
  const message = assertFields(body, 'the reply');
  return readMessage(message, message.error ? [] : assertList(message.content, '`content`'));
}

export function readMessage(
  message: Fields,
  blocks: readonly unknown[],
  isCut?: (block: Fields) => boolean,
): ModelReply {
  const said = readBlocks(blocks, isCut);
  const finishReason = textOf(message.stop_reason);
  return modelReply(said, {
    id: textOf(message.id),
    model: textOf(message.model),
    ...readSpend(message, blocks.map(fieldsOf)),
    finishReason,
    unread: BLOCKS.unread(blocks.map((block) => fieldsOf(block).type)),
    gaps: FINISH_REASONS.gaps(finishReason, said.toolCalls),
    error: errorText(message.error),
  });
}

export function readBlocks(blocks: readonly unknown[], isCut?: (block: Fields) => boolean): AssistantEntry {
  const said = emptyAssistant();
  readEach(blocks, 'block', (block) => {
    if (block.type === 'text') said.text += textOf(block.text) ?? '';
    else if (isResult(block)) said.results.push(readResult(block));
    else if (textOf(block.type)?.endsWith('tool_use')) {
      said.toolCalls.push({
        id: textOf(block.id),
        name: assertText(block.name, "a tool call's `name`"),
        ...readArgs(block.input, isCut?.(block)),
        executedBy: block.type === 'tool_use' ? 'client' : 'provider',
      });
    }
  });
  return said;
}

const isResult = (block: Fields): boolean => textOf(block.type)?.endsWith('tool_result') === true;

function readResult(block: Fields): ToolResult {
  // A provider-run tool fails with a block such as `web_fetch_tool_result_error`.
  const isError = block.is_error === true || textOf(fieldsOf(block.content).type)?.endsWith('_error') === true;
  return { id: textOf(block.tool_use_id), result: resultValue(block.content, block), isError };
}
