// The messages of Inspect, the UK AI Security Institute's evaluation framework.
import { contentText, emptyAssistant, errorText, readArgs, resultValue } from '../../formats/content.ts';
import { assertText, type Fields, fieldsOf, listOf, readEach, textOf, wrongShape } from '../../formats/fields.ts';
import type { AssistantEntry } from '../../formats/index.ts';
import type { Turn } from './turn.ts';

/** Inspect has a tool's name where OpenAI has an object. */
export function isInspect(message: Fields): boolean {
  const hasToolType = listOf(message.content).some((block) => fieldsOf(block).tool_type);
  return hasToolType || [message, ...listOf(message.tool_calls)].some((each) => textOf(fieldsOf(each).function));
}

/** An example or an earlier conversation in a sample's input, which the agent did not do. */
export const isGiven = ({ role, source }: Fields): boolean =>
  source === 'input' && (role === 'assistant' || role === 'tool');

/** One turn for each message that is not `isGiven`. */
export function readInspect(messages: readonly unknown[]): Turn[] {
  // What a solver writes in the user's role, such as a prompt to carry on, has no source.
  const hasSources = messages.map(fieldsOf).some(({ role, source }) => role === 'user' && source);
  const turns: Turn[] = [];
  readEach(messages, 'message', (message) => {
    const { role, content, source } = message;
    if (isGiven(message)) return;
    const isSolvers = (hasSources && !source) || fieldsOf(message.metadata).summary === true;
    if (role === 'assistant') turns.push({ ...readAssistant(message), facts: { model: textOf(message.model) } });
    else if (role === 'tool') turns.push(readResult(message.tool_call_id, message.function, content, message.error));
    else if (role !== 'user' && role !== 'system') throw wrongShape('`role`', 'system, user, assistant or tool', role);
    else turns.push({ role: isSolvers ? 'system' : role, text: contentText(content) });
  });
  return turns;
}

export function readAssistant({ content, tool_calls }: Fields): AssistantEntry {
  const said = { ...emptyAssistant(), text: contentText(content, '') };
  for (const { type, id, name, arguments: args, result, error } of listOf(content).map(fieldsOf)) {
    if (type !== 'tool_use') continue;
    const call = { id: textOf(id), name: assertText(name, "a tool call's `name`") };
    said.toolCalls.push({ ...call, ...readArgs(args), executedBy: 'provider' });
    said.results.push({ ...call, result: resultValue(error ?? result), isError: Boolean(error) });
  }
  for (const call of listOf(tool_calls).map(fieldsOf)) {
    const args = textOf(call.parse_error) ? { rawArgs: String(call.parse_error) } : readArgs(call.arguments);
    said.toolCalls.push({ id: textOf(call.id), name: assertText(call.function, "a tool call's `function`"), ...args });
  }
  return said;
}

export function readResult(
  id: unknown,
  name: unknown,
  content: unknown,
  error: unknown,
): Extract<Turn, { role: 'tool' }> {
  return {
    role: 'tool',
    id: textOf(id),
    name: textOf(name) ?? undefined,
    result: errorText(error) ?? resultValue(content),
    isError: Boolean(error),
    isDenied: fieldsOf(error).type === 'approval',
  };
}
