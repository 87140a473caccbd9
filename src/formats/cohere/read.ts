// Cohere's messages and tools are those of a chat request. Its replies are its own.
import { errorText, modelReply, parsedIfJson } from '../content.ts';
import { assertFields, assertList, type Fields, fieldsOf, listOf, numberOf, textOf, wrongShape } from '../fields.ts';
import type { Entry, ModelReply, ModelRequest } from '../format.ts';
import { DONE } from '../framing/sse.ts';
import { filledKeys, knownFinishReasons, knownKinds, knownUsage } from '../known.ts';
import { requiredTools } from '../tool-choice.ts';
import * as chat from '../openai-chat/read.ts';

const EVENTS = knownKinds('event', {
  read: 'message-start content-start content-delta tool-call-start tool-call-delta message-end',
  harmless: 'content-end tool-plan-delta tool-call-end citation-start citation-end debug',
});

const MESSAGE_FIELDS = knownKinds('message field', {
  read: 'content tool_calls',
  harmless: 'role tool_plan citations',
});

const BLOCKS = knownKinds('block', { read: 'text', harmless: 'thinking' });

const FINISH_REASONS = knownFinishReasons({
  withCalls: 'TOOL_CALL',
  harmless: 'COMPLETE STOP_SEQUENCE MAX_TOKENS ERROR TIMEOUT',
});

const USAGE = knownUsage({
  read: 'billed_units.input_tokens billed_units.output_tokens',
  harmless: 'tokens cached_tokens',
});

export function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  const read = chat.readRequest(
    { ...request, messages: assertList(request.messages, '`messages`').map(asChatMessage) },
    url,
  );
  return { ...read, requiredTools: requiredTools(read.tools, request.tool_choice === 'REQUIRED') };
}

export const readConversation = (messages: readonly unknown[]): Entry[] =>
  chat.readConversation(messages.map(asChatMessage));

/** The SDK's own messages have their keys in camel case. A tool's result may be a list of documents. */
function asChatMessage(given: unknown): Fields {
  const { toolCalls, toolCallId, ...message } = fieldsOf(given);
  const documents = listOf(message.content).map((block) => fieldsOf(fieldsOf(block).document).data);
  const isDocuments = documents.length > 0 && documents.every((data) => data !== undefined);
  const content = !isDocuments
    ? message.content
    : documents.length === 1
      ? documents[0]
      : documents.map((each) => parsedIfJson(each));
  return { tool_calls: toolCalls, tool_call_id: toolCallId, ...message, content };
}

export function readReply(body: unknown): ModelReply {
  const reply = assertFields(body, 'the reply');
  return replyOf(assertFields(reply.message, '`message`'), reply);
}

export function readStream(given: readonly unknown[]): ModelReply {
  const events = given.filter((event) => event !== DONE).map(fieldsOf);
  if (events.length > 0 && !events.some(({ type }) => EVENTS.has(String(type)))) {
    throw wrongShape('the first event', 'a `message-start`', given[0]);
  }

  const content = [];
  const calls = new Map<unknown, { id: unknown; name: unknown; arguments: string }>();
  for (const { type, index, delta } of events) {
    const message = fieldsOf(fieldsOf(delta).message);
    const call = fieldsOf(message.tool_calls);
    const { name, arguments: args } = fieldsOf(call.function);
    if (type === 'content-start' || type === 'content-delta')
      content.push({ type: 'text', ...fieldsOf(message.content) });
    if (type !== 'tool-call-start' && type !== 'tool-call-delta') continue;
    if (type === 'tool-call-start' || !calls.has(index)) calls.set(index, { id: call.id, name, arguments: '' });
    calls.get(index)!.arguments += textOf(args) ?? '';
  }

  const end = events.find(({ type }) => type === 'message-end');
  const reply = replyOf(
    { content, tool_calls: [...calls.values()] },
    { id: events[0]?.id, ...fieldsOf(end?.delta) },
    !end,
  );
  const unread = [...reply.unread, ...EVENTS.unread(events.map(({ type }) => type))];
  return { ...reply, unread, state: end ? 'whole' : 'cut' };
}

/** `usage.tokens` also counts Cohere's own template, which is not billed, so the billed units are the usage. */
function replyOf(message: Fields, facts: Fields, isCut = false): ModelReply {
  const billed = fieldsOf(fieldsOf(facts.usage).billed_units);
  const [inputTokens, outputTokens] = [numberOf(billed.input_tokens), numberOf(billed.output_tokens)];
  const finishReason = textOf(facts.finish_reason);
  const hasFailed = finishReason === 'ERROR' || finishReason === 'TIMEOUT';
  const said = chat.readAssistant(message, isCut);
  return modelReply(said, {
    id: textOf(facts.id),
    usage: (inputTokens ?? outputTokens) === null ? null : { inputTokens, outputTokens },
    finishReason,
    error: errorText(facts.error) ?? (hasFailed ? `the model stopped with ${finishReason}` : null),
    billing: { unpriced: USAGE.unpriced(facts.usage) },
    unread: [
      ...MESSAGE_FIELDS.unread(filledKeys(message)),
      ...BLOCKS.unread(listOf(message.content).map((block) => fieldsOf(block).type)),
    ],
    gaps: FINISH_REASONS.gaps(finishReason, said.toolCalls),
  });
}
