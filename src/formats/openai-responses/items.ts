// Items of the Responses API. The Agents SDK's history spells a few of their fields differently.
import type { RequestedCall } from '../../trace/events.ts';
import { isRecord } from '../../util/values.ts';
import { contentText, cutArgs, emptyAssistant, readArgs, resultValue } from '../content.ts';
import { assertText, type Fields, fieldsOf, listOf, readEach, textOf, wrongShape } from '../fields.ts';
import type { AssistantEntry, Entry, ToolResult } from '../format.ts';
import { knownKinds } from '../known.ts';

export const ITEMS = knownKinds('output item', {
  read: `message function_call custom_tool_call computer_call local_shell_call shell_call apply_patch_call clock_call
    tool_search_call video_metadata_call video_read_call multi_agent_call program web_search_call x_search_call
    file_search_call code_interpreter_call image_generation_call mcp_call mcp_approval_request function_call_output
    custom_tool_call_output computer_call_output local_shell_call_output shell_call_output apply_patch_call_output
    clock_call_output tool_search_output video_metadata_call_output video_read_call_output multi_agent_call_output
    program_output`,
  harmless: `reasoning reasoning_deadline current_time_reminder compaction configuration_update additional_tools
    mcp_list_tools mcp_approval_response agent_message`,
});

const CLIENT_CALLS = /^(function|custom_tool|computer|local_shell|shell|apply_patch)_call$/;
const NAMED_CALLS = /^((function|custom_tool|mcp|hosted_tool)_call|mcp_approval_request)$/;
/** Calls that the provider runs and answers in the same item. */
const SELF_ANSWERED = /^(web_search|x_search|file_search|code_interpreter|image_generation|mcp|hosted_tool)_call$/;
export const KNOWN_CALLS = new RegExp(`${CLIENT_CALLS.source}|${SELF_ANSWERED.source}|^tool_search_call$`);
const ENVELOPE = /^(type|id|call_id|callId|status|execution|caller|created_by|providerData|results?|outputs?|error)$/;

export function readConversation(items: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  const calls = new Map<unknown, RequestedCall>();
  // The items of one reply follow each other.
  let reply: AssistantEntry | undefined;
  const endReply = (entry?: Entry): void => {
    reply = undefined;
    if (entry) entries.push(entry);
  };
  readEach(items, 'item', (given) => {
    const item = unwrapped(given);
    const type = textOf(item.type) ?? (item.role === undefined && item.id ? 'item_reference' : 'message');
    const call = calls.get(idOf(item));
    if (type === 'message' && item.role !== 'assistant') return endReply(readMessage(item));
    if (type === 'mcp_approval_response') {
      if (call) call.approval = item.approve ? 'approved' : 'rejected';
      const denial = { id: idOf(item), name: call?.name, result: item.reason ?? undefined, isDenied: true };
      return endReply(item.approve ? undefined : { role: 'tool', ...denial });
    }
    if (isOutput(type)) {
      const isProviders = call?.executedBy === 'provider' || item.execution === 'server';
      if (!isProviders) return endReply({ role: 'tool', ...readOutput(item), name: call?.name });
    } else if (type !== 'message' && !isCall(type)) return;

    if (!reply) entries.push((reply = emptyAssistant()));
    addItem(reply, { type, ...item });
    // The run of an approved call is the call that asked for approval.
    if (call && item.approval_request_id) reply.toolCalls.pop();
    else if (isCall(type)) calls.set(idOf(item), reply.toolCalls.at(-1)!);
  });
  return entries;
}

/** The Agents SDK keeps the API's own MCP items inside items of its own. */
function unwrapped(item: Fields): Fields {
  const isWrapped = item.type === 'hosted_tool_call' && /^mcp_(call|approval_\w+)$/.test(String(item.name));
  return isWrapped ? { ...item, type: item.name, ...fieldsOf(item.providerData) } : item;
}

/** Adds an item of a response's output. `isCut`: the stream stopped before the item was done. */
export function addItem(reply: AssistantEntry, item: Fields, isCut = false): void {
  const type = textOf(item.type) ?? '';
  if (type === 'message') {
    reply.text = [reply.text, contentText(item.content, '')].filter(Boolean).join('\n');
  } else if (isOutput(type)) {
    const result = readOutput(item);
    // A tool search that the provider runs has no `call_id`.
    const searched = type === 'tool_search_output' && !item.call_id;
    if (searched) result.id = reply.toolCalls.findLast(({ name }) => name === 'tool_search')?.id ?? null;
    reply.results.push(result);
  } else if (isCall(type)) {
    reply.toolCalls.push(readCall(item, type, isCut));
    const isUnderWay = isCut || /^(in_progress|searching|interpreting|generating|calling)$/.test(String(item.status));
    if (SELF_ANSWERED.test(type) && !isUnderWay) reply.results.push(readOutput(item));
  }
}

const isCall = (type: string): boolean => /_call$|^(program|mcp_approval_request)$/.test(type);
const isOutput = (type: string): boolean => /(_output|_call_result)$/.test(type);
const idOf = (item: Fields): string | null =>
  textOf(item.approval_request_id) ?? textOf(item.call_id) ?? textOf(item.callId) ?? textOf(item.id);

function readMessage({ role, content }: Fields): Entry {
  if (role === 'user') return { role, text: contentText(content) };
  if (role === 'system' || role === 'developer') return { role: 'system', text: contentText(content) };
  throw wrongShape('`role`', 'system, developer, user or assistant', role);
}

function readCall(item: Fields, type: string, isCut: boolean): RequestedCall {
  const name = NAMED_CALLS.test(type) ? assertText(item.name, "a call's `name`") : type;
  const isHosted = fieldsOf(item.environment).type === 'container_reference';
  const isClients = item.execution === 'client' || (CLIENT_CALLS.test(type) && !isHosted);
  const [namespace, agent] = [textOf(item.namespace), textOf(fieldsOf(item.agent).agent_name)];
  const action = type === 'multi_agent_call' ? textOf(item.action) : null;
  return {
    id: idOf(item),
    name: action ?? (NAMED_CALLS.test(type) && type !== 'hosted_tool_call' ? name : name.replace(/_call$/, '')),
    ...(namespace && { namespace }),
    ...(agent && { agent }),
    ...argsOf(item, type, isCut),
    executedBy: isClients ? 'client' : 'provider',
    ...(type === 'mcp_approval_request' && { approval: 'pending' }),
    ...(textOf(item.approval_request_id) && { approval: 'approved' }),
  };
}

function argsOf(item: Fields, type: string, isCut: boolean): Pick<RequestedCall, 'args' | 'rawArgs'> {
  if (type === 'function_call' || item.arguments !== undefined) return readArgs(item.arguments, isCut, item);
  if (isCut) return { args: cutArgs() };
  if (type === 'custom_tool_call') return { args: item.input };
  const given = item.action ?? item.operation;
  return { args: given ?? Object.fromEntries(Object.entries(item).filter(([key]) => !ENVELOPE.test(key))) };
}

function readOutput(item: Fields): ToolResult {
  const output = item.error ?? item.output ?? item.outputs ?? item.results ?? item.result ?? item.tools;
  const isBlock = item.type === 'function_call_result' && isRecord(output) && output.type === 'text';
  const hasTimedOut = listOf(output).some((each) => fieldsOf(fieldsOf(each).outcome).type === 'timeout');
  const hasFailed = item.status === 'failed' || Boolean(item.error) || hasTimedOut;
  // The `status` of a function's output says only that the output is all there.
  const hasErrorFlag = hasFailed || !/^(function|custom_tool|local_shell)_call_/.test(String(item.type));
  return {
    id: idOf(item),
    result: resultValue(isBlock ? output.text : output, item),
    isError: hasErrorFlag ? hasFailed : undefined,
  };
}
