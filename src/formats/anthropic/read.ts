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
import { requiredTools } from '../tool-choice.ts';
import { readSpend } from './usage.ts';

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
    hasUnlistedTools: tools.some(({ type }) => textOf(type)?.includes('_toolset_')),
    conversation: readConversation(system ? [{ role: 'system', content: system }, ...messages] : messages),
  };
}

export function readConversation(messages: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  readEach(messages, 'message', ({ role, content }) => {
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
  return modelReply(readBlocks(blocks, isCut), {
    id: textOf(message.id),
    model: textOf(message.model),
    ...readSpend(message.usage),
    finishReason: textOf(message.stop_reason),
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
  return { id: textOf(block.tool_use_id), result: resultValue(block.content), isError };
}
