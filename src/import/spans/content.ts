// The prompt and the reply of a model span, where its instrumentation recorded them.
import { readCall, readParts } from '../../formats/ai-sdk/messages.ts';
import { emptyAssistant, parsedIfJson } from '../../formats/content.ts';
import { type Fields, fieldsOf, listOf, textOf } from '../../formats/fields.ts';
import {
  type AssistantEntry,
  type Entry,
  gemini,
  type OfferedTool,
  openaiChat,
  openaiResponses,
} from '../../formats/index.ts';
import { isList, isRecord, setOwn, unknown } from '../../util/values.ts';
import { isMessage, readMessages } from '../messages/dialects.ts';
import { readTools } from '../tool-definitions.ts';
import { first } from './attributes.ts';

/** The conversation that the model was sent. */
export function promptOf(attributes: Fields): Entry[] | undefined {
  return firstReadable<Entry[]>([
    () => readParts(parsedList(attributes['gen_ai.input.messages'])),
    () => readFlattened(attributes, 'llm.input_messages.'),
    () => readFlattened(attributes, 'gen_ai.prompt.'),
    () => readParts(parsedList(attributes['ai.prompt.messages'])),
    () => readLogged(first(attributes, 'gcp.vertex.agent.llm_request', 'input.value')),
  ]);
}

/** `logged` is the span's output, which may be the reply in any form, or anything else. */
export function replyOf(attributes: Fields, logged = first(attributes, 'output.value')): AssistantEntry | undefined {
  const replies = firstReadable<AssistantEntry[]>([
    // Each of these is a choice; the others are parts of one reply.
    () => assistants(readParts(parsedList(attributes['gen_ai.output.messages']).slice(0, 1))),
    () => assistants(readFlattened(attributes, 'llm.output_messages.', 'assistant')),
    () => assistants(readFlattened(attributes, 'gen_ai.completion.', 'assistant')),
    () => aiSdkReply(attributes),
    () => loggedReply(parsedIfJson(first(attributes, 'gcp.vertex.agent.llm_response') ?? logged)),
  ]);
  return (
    replies && {
      role: 'assistant',
      text: replies.map(({ text }) => text).join(''),
      toolCalls: replies.flatMap(({ toolCalls }) => toolCalls),
      results: replies.flatMap(({ results }) => results),
    }
  );
}

export function offeredIn(attributes: Fields): OfferedTool[] {
  return [
    ...readTools(first(attributes, 'gen_ai.tool.definitions', 'ai.prompt.tools')),
    ...readTools(indexed(attributes, 'llm.tools.').map((tool) => tool['tool.json_schema'])),
    ...readTools(indexed(attributes, 'llm.request.functions.')),
  ];
}

/** Attributes get cut at length limits. One that cannot be read counts as not recorded, which the run's gaps then show. */
function firstReadable<Items extends unknown[]>(readers: (() => Items)[]): Items | undefined {
  for (const read of readers) {
    try {
      const items = read();
      if (items.length > 0) return items;
    } catch {
      continue;
    }
  }
  return undefined;
}

const parsedList = (value: unknown): readonly unknown[] => listOf(parsedIfJson(value));

const assistants = (entries: Entry[]): AssistantEntry[] => entries.filter((entry) => entry.role === 'assistant');

/** `prefix.0.key` attributes as a list of objects. */
function indexed(attributes: Fields, prefix: string): Fields[] {
  const items = new Map<number, Record<string, unknown>>();
  for (const key in attributes) {
    const found = key.startsWith(prefix) && /^(\d+)\.(.+)$/.exec(key.slice(prefix.length));
    if (!found) continue;
    const index = Number(found[1]);
    if (!items.has(index)) items.set(index, {});
    setOwn(items.get(index)!, found[2]!, attributes[key]);
  }
  return items.size === 0 ? [] : [...items].sort(([a], [b]) => a - b).map(([, fields]) => fields);
}

/** OpenInference and OpenLLMetry spread chat messages over one attribute a field. */
function readFlattened(attributes: Fields, prefix: string, onlyRole?: string): Entry[] {
  const messages = indexed(attributes, prefix).map((message) => {
    const get = (key: string): unknown => first(message, `message.${key}`, key);
    const calls = [...indexed(message, 'message.tool_calls.'), ...indexed(message, 'tool_calls.')];
    const blocks = indexed(message, 'message.contents.').filter(
      (block) => block['message_content.type'] !== 'reasoning',
    );
    const role = onlyRole ?? (get('tool_call_id') ? 'tool' : get('role'));
    return {
      role: role === 'model' ? 'assistant' : role,
      content: get('content') ?? blocks.map((block) => ({ type: 'text', text: block['message_content.text'] })),
      tool_call_id: get('tool_call_id'),
      tool_calls: calls.map((call) => ({
        id: first(call, 'tool_call.id', 'id'),
        name: first(call, 'tool_call.function.name', 'name'),
        arguments: first(call, 'tool_call.function.arguments', 'arguments') ?? unknown('not recorded'),
      })),
    };
  });
  // With content off, OpenLLMetry still writes why a reply ended.
  const isRecorded = messages.some(
    ({ content, tool_calls }) => !isList(content) || content.length + tool_calls.length > 0,
  );
  return isRecorded ? openaiChat.readConversation(messages.filter(({ role }) => role)) : [];
}

function aiSdkReply(attributes: Fields): AssistantEntry[] {
  const text = first(attributes, 'ai.response.text', 'ai.response.object');
  const calls = parsedIfJson(attributes['ai.response.toolCalls'] ?? []);
  if (!isList(calls) || (text === undefined && calls.length === 0)) return [];
  return [{ ...emptyAssistant(), text: textOf(text) ?? '', toolCalls: calls.map(fieldsOf).map(readCall) }];
}

/** Whatever an instrumentation logged as the input: a request body, messages, or one message. */
function readLogged(given: unknown): Entry[] {
  const value = parsedIfJson(given);
  const { messages, contents, input } = fieldsOf(value);
  const list = messages ?? contents ?? input ?? value;
  return readMessages(isList(list) ? list : isRecord(list) && isMessage(list) ? [list] : []);
}

function loggedReply(value: unknown): AssistantEntry[] {
  const { choices, output, candidates, content } = fieldsOf(value);
  const format = (choices && openaiChat) || (isList(output) && openaiResponses) || (candidates && gemini);
  if (format) return [{ ...(format as typeof gemini).readReply(value), role: 'assistant' }];
  return assistants(readLogged(fieldsOf(content).parts ? content : value));
}
