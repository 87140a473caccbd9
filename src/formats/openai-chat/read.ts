import type { RequestedCall } from '../../trace/events.ts';
import { contentText, errorText, modelReply, offeredTool, readArgs, resultValue, takeCall } from '../content.ts';
import {
  assertFields,
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  listOf,
  optionalList,
  readEach,
  textOf,
  wrongShape,
} from '../fields.ts';
import type { AssistantEntry, Entry, ModelReply, ModelRequest } from '../format.ts';
import { droppedCallIn, filledKeys, knownFinishReasons, knownKinds } from '../known.ts';
import { readBilling, readSpend, readToolChoice } from '../openai.ts';
import { outputSchemaIn } from '../output-schema.ts';
import { Pool } from '../pool.ts';
import { addHostedCalls, hasHostedFields } from './hosted.ts';

export const MESSAGE_FIELDS = knownKinds('message field', {
  read: 'content refusal tool_calls function_call executed_tools annotations',
  harmless: `role name index audio images reasoning reasoning_content reasoning_details reasoning_text reasoning_opaque
    thinking thinking_blocks extra_content thought_signature provider_specific_fields provider_metadata channel
    token_id token_ids padding parsed prefix`,
});

const CONTENT_PARTS = knownKinds('content part', {
  read: 'text output_text refusal',
  harmless: 'thinking reasoning reference image_url',
});

export const FINISH_REASONS = knownFinishReasons({
  withCalls: 'tool_calls function_call tool_call tool_use',
  droppedCall: 'malformed_function_call unexpected_tool_call',
  harmless: `stop length content_filter error eos eos_token end_turn stop_sequence max_tokens model_length complete
    abort refusal safety sensitive insufficient_system_resource`,
});

/** What the message of a reply, or a piece of it, holds that is not known. */
export function unreadIn(message: Fields): string[] {
  const parts = listOf(message.content).flatMap((part) => fieldsOf(part).type ?? []);
  return [...MESSAGE_FIELDS.unread(filledKeys(message)), ...CONTENT_PARTS.unread(parts)];
}

export function readRequest(body: unknown, url: URL): ModelRequest {
  const request = assertFields(body, 'the request');
  const tools = [...listOf(request.tools), ...listOf(request.functions)].flatMap((given) => {
    const tool = innerOf(fieldsOf(given));
    const name = textOf(tool.name);
    return name ? [offeredTool(name, tool, tool.parameters)] : [];
  });
  return {
    model: textOf(request.model) ?? /\/deployments\/([^/]+)/.exec(url.pathname)?.[1] ?? null,
    streamed: request.stream === true,
    tools,
    hasUnlistedTools: false,
    requiredTools: readToolChoice(request.tool_choice ?? request.function_call, tools),
    outputSchema: outputSchemaIn(request.response_format),
    conversation: readConversation(assertList(request.messages, '`messages`')),
  };
}

export function readConversation(messages: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  let unanswered = new Pool<RequestedCall>();
  readEach(messages, 'message', (message) => {
    const { role, content } = message;
    if (role === 'assistant') {
      const entry = readAssistant(message);
      if (entry.toolCalls.length > 0) unanswered = new Pool(entry.toolCalls);
      if (hasHostedFields(message)) addHostedCalls(entry, message);
      entries.push(entry);
    } else if (role === 'tool' || role === 'function') {
      const [id, name] = [textOf(message.tool_call_id), textOf(message.name ?? message.tool_name)];
      // A client makes up ids where the provider gave none. The name then finds the call.
      const call = takeCall(unanswered, id, name);
      entries.push({
        role: 'tool',
        id: id ?? call?.id ?? null,
        name: call?.name ?? name ?? undefined,
        result: resultValue(content, message),
      });
    } else if (role === 'user' || role === 'system' || role === 'developer') {
      entries.push({ role: role === 'user' ? role : 'system', text: contentText(content) });
    } else {
      throw wrongShape('`role`', 'system, developer, user, assistant or tool', role);
    }
  });
  return entries;
}

export function readReply(body: unknown): ModelReply {
  const reply = assertFields(body, 'the reply');
  const choice = firstChoice(reply.error ? listOf(reply.choices) : assertList(reply.choices, '`choices`'));
  const error = errorIn(reply, choice);
  const message = error || listOf(reply.choices).length === 0 ? fieldsOf(choice.message) : choice.message;
  return readCompletion(reply, assertFields(message, "a choice's `message`"), choice, error, error !== null);
}

/** `isCut`: the reply stopped before the model had finished. */
export function readCompletion(
  reply: Fields,
  message: Fields,
  choice: Fields,
  error: string | null,
  isCut: boolean,
): ModelReply {
  const said = readAssistant(message, isCut);
  const finishReason = textOf(choice.finish_reason);
  // OpenRouter keeps the provider's own reason beside its translation.
  const isDropped = /^(malformed_function|unexpected_tool)_call$/i.test(String(choice.native_finish_reason));
  const gaps = FINISH_REASONS.gaps(isDropped ? textOf(choice.native_finish_reason) : finishReason, said.toolCalls);
  const dropped = droppedCallIn(reply);
  if (dropped) gaps.push({ missing: 'calls', reason: dropped });
  addHostedCalls(said, message, reply);
  const hosted = said.toolCalls.filter((call) => call.executedBy === 'provider').map((call) => call.name);
  return modelReply(said, {
    id: textOf(reply.id),
    model: textOf(reply.model),
    ...readSpend(reply.usage),
    billing: readBilling(reply, hosted),
    finishReason,
    error,
    hasOtherCalls: listOf(reply.choices).some(isOtherCall),
    unread: unreadIn(message),
    gaps,
  });
}

export function errorIn(reply: Fields, choice: Fields): string | null {
  return (
    errorText(reply.error ?? choice.error) ?? (choice.finish_reason === 'error' ? 'the provider gave no reason' : null)
  );
}

/** Further choices are alternatives to the first, not more of it. */
export function firstChoice(choices: readonly unknown[]): Fields {
  return fieldsOf(choices.find((choice) => !fieldsOf(choice).index));
}

export function isOtherCall(choice: unknown): boolean {
  const { index, message, delta } = fieldsOf(choice);
  const said = fieldsOf(message ?? delta);
  return Boolean(index && (listOf(said.tool_calls).length > 0 || said.function_call));
}

export function readAssistant(message: Fields, isCut = false): AssistantEntry {
  const toolCalls = optionalList(message.tool_calls, '`tool_calls`').map((call) => readCall(call, isCut));
  if (message.function_call) toolCalls.push(readCall(message.function_call, isCut));
  const text = contentText(message.content, '') || contentText(message.refusal);
  return { role: 'assistant', text, toolCalls, results: [] };
}

function readCall(value: unknown, isCut: boolean): RequestedCall {
  const call = assertFields(value, 'a tool call');
  const inner = innerOf(call);
  // Logs that only resemble this format have other names for them.
  const given = inner.arguments ?? inner.args ?? inner.input ?? inner.parameters;
  const args = call.custom ? { args: inner.input } : readArgs(given, isCut, call);
  return { id: textOf(call.id), name: assertText(inner.name, "a tool call's `name`"), ...args };
}

/** Tools and calls keep their details under their kind, except in the older `functions` form. */
export const innerOf = (outer: Fields): Fields => fieldsOf(outer.function ?? outer.custom ?? outer);
