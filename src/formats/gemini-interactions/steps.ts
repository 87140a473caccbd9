import { contentText, emptyAssistant, readArgs, resultValue } from '../content.ts';
import { assertText, type Fields, fieldsOf, readEach, textOf, wrongShape } from '../fields.ts';
import type { AssistantEntry, Entry, ToolResult } from '../format.ts';
import { knownKinds } from '../known.ts';

const TOOLS =
  'function mcp_server_tool code_execution file_search google_maps google_search processing retrieval tool_search url_context';

export const MODEL_STEPS = knownKinds('step', {
  read: `model_output ${TOOLS.replace(/\w+/g, '$&_call $&_result')}`,
  harmless: 'thought',
});

/** An input may be a list of these in place of steps. */
const CONTENT = /^(text|image|audio|video|document)$/;

/** Steps are not grouped, so a reply is a stretch of the model's. */
export function readConversation(steps: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  readEach(steps, 'step', (step) => {
    const type = assertText(step.type, '`type`');
    if (type === 'function_result') entries.push({ role: 'tool', ...readResult(step) });
    else if (type === 'system_input') entries.push({ role: 'system', text: contentText(step.content) });
    else if (type === 'user_input') entries.push({ role: 'user', text: contentText(step.content) });
    else if (CONTENT.test(type)) entries.push({ role: 'user', text: contentText([step]) });
    else if (!MODEL_STEPS.has(type)) throw wrongShape('`type`', 'a known kind of step', type);
    else {
      if (entries.at(-1)?.role !== 'assistant') entries.push(emptyAssistant());
      addStep(entries.at(-1) as AssistantEntry, step);
    }
  });
  return entries;
}

/** Adds one of the model's steps to its reply. */
export function addStep(said: AssistantEntry, step: Fields, isCut = false): void {
  const type = String(step.type);
  if (!MODEL_STEPS.has(type)) return;
  const tool = /^(.+)_call$/.exec(type)?.[1];
  if (type === 'model_output') said.text += contentText(step.content, '');
  else if (tool) {
    said.toolCalls.push({
      id: textOf(step.id),
      name: assertText(step.name ?? (tool === 'function' ? undefined : tool), "a tool call's `name`"),
      ...readArgs(step.arguments, isCut),
      executedBy: tool === 'function' ? 'client' : 'provider',
    });
  } else if (type.endsWith('_result')) {
    // One of Google's agents runs its functions itself. A result without its call repeats the request.
    const call = said.toolCalls.find(({ id }) => id === step.call_id);
    if (call) call.executedBy = 'provider';
    if (call || type !== 'function_result') said.results.push({ ...readResult(step), isError: step.is_error === true });
  }
}

/** Few agents set `is_error`, so a result without it may still be an error. */
function readResult(step: Fields): ToolResult {
  const { call_id: id, name, result, is_error: isError } = step;
  const { content, ...others } = fieldsOf(result);
  const isWrapped = Object.keys(others).length === 0 && contentText(content) !== '' && typeof content !== 'string';
  return {
    id: textOf(id),
    name: textOf(name) ?? undefined,
    result: resultValue(isWrapped ? content : result, step),
    isError: typeof isError === 'boolean' ? isError : undefined,
  };
}
