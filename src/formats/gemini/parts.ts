// The API takes each field in camelCase or snake_case, and the Python SDK saves the latter.
import type { RequestedCall } from '../../trace/events.ts';
import { isList } from '../../util/values.ts';
import { emptyAssistant, parsedIfJson, readArgs, takeCall } from '../content.ts';
import { assertFields, assertText, type Fields, fieldsOf, readEach, textOf, wrongShape } from '../fields.ts';
import type { AssistantEntry, Entry, ToolResult } from '../format.ts';
import { Pool } from '../pool.ts';

/** The API takes one item in place of a list of one. */
export const oneOrMany = (value: unknown): readonly unknown[] => (isList(value) ? value : value == null ? [] : [value]);

export function readConversation(contents: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  let unanswered = new Pool<RequestedCall>();
  readEach(contents, 'message', (content) => {
    const role = content.role ?? 'user';
    const parts = oneOrMany(content.parts).map((part) =>
      typeof part === 'string' ? { text: part } : assertFields(part, 'a part'),
    );
    if (role === 'model' || role === 'assistant') {
      // A chat that streams keeps each chunk of a reply as a message of its own.
      let said = entries.at(-1);
      if (said?.role !== 'assistant') entries.push((said = emptyAssistant()));
      for (const part of parts) addPart(said, part);
      return;
    }
    if (!['user', 'function', 'tool', 'system'].includes(role as string))
      throw wrongShape('`role`', 'user or model', role);

    const last = entries.at(-1);
    if (last?.role === 'assistant')
      unanswered = new Pool(last.toolCalls.filter((call) => call.executedBy === 'client'));
    const responses = parts.map((part) => part.functionResponse ?? part.function_response).filter(Boolean);
    for (const response of responses) entries.push({ role: 'tool', ...readResponse(fieldsOf(response), unanswered) });
    const text = partsText(parts);
    if (text || responses.length === 0) entries.push({ role: role === 'system' ? role : 'user', text });
  });
  return entries;
}

export function partsText(parts: readonly unknown[]): string {
  return parts.flatMap((part) => textOf(fieldsOf(part).text ?? part) ?? []).join('\n');
}

export function addPart(said: AssistantEntry, part: Fields): void {
  const call = part.functionCall ?? part.function_call;
  const code = part.executableCode ?? part.executable_code;
  const builtIn = part.toolCall ?? part.tool_call;
  const answer = part.toolResponse ?? part.tool_response;
  const outcome = part.codeExecutionResult ?? part.code_execution_result;
  if (!part.thought) said.text += textOf(part.text) ?? '';
  if (call) {
    const { id, name, args } = fieldsOf(call);
    const named = { id: textOf(id), name: assertText(name, "a function call's `name`") };
    said.toolCalls.push({ ...named, ...readArgs(args), executedBy: 'client' });
  } else if (code) {
    const { id, ...args } = fieldsOf(code);
    said.toolCalls.push({ id: textOf(id), name: 'code_execution', args, executedBy: 'provider' });
  } else if (outcome) {
    const { id, ...result } = fieldsOf(outcome);
    said.results.push({ id: textOf(id), name: 'code_execution', result, isError: result.outcome !== 'OUTCOME_OK' });
  } else if (builtIn) {
    const { id, args = {} } = fieldsOf(builtIn);
    said.toolCalls.push({ id: textOf(id), name: builtInName(builtIn), args, executedBy: 'provider' });
  } else if (answer) {
    const { id, response } = fieldsOf(answer);
    said.results.push({ id: textOf(id), name: builtInName(answer), result: response, isError: false });
  }
}

function builtInName(given: unknown): string {
  const { toolName, tool_name, toolType, tool_type } = fieldsOf(given);
  return textOf(toolName ?? tool_name) ?? textOf(toolType ?? tool_type)?.toLowerCase() ?? 'tool';
}

function readResponse(given: Fields, unanswered: Pool<RequestedCall>): ToolResult {
  const name = assertText(given.name, "a function response's `name`");
  const id = textOf(given.id);
  const call = takeCall(unanswered, id, name);
  return { id: id ?? call?.id ?? null, name, result: parsedIfJson(unwrap(given.response, name), given) };
}

/** A response must be an object, so clients wrap what the tool returned: Google's in one key, the AI SDK's in two. */
function unwrap(response: unknown, name: string): unknown {
  const fields = fieldsOf(response);
  const keys = Object.keys(fields).sort().join();
  if (keys === 'output' || keys === 'result') return fields[keys];
  return keys === 'content,name' && fields.name === name ? fields.content : response;
}
