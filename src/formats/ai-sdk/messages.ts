// Messages made of typed parts: the AI SDK's model and UI messages, and those of OpenTelemetry's GenAI conventions.
import { emptyAssistant, isCallShaped, parsedIfJson, readArgs, resultValue } from '../content.ts';
import { assertList, assertText, type Fields, fieldsOf, readEach, textOf, wrongShape } from '../fields.ts';
import type { Entry, ToolResult } from '../format.ts';
import type { RequestedCall } from '../../trace/events.ts';
import { unknown } from '../../util/values.ts';

const CALL = /^(tool-call|(server_)?tool_call)$/;
const RESULT = /^(tool-result|tool-error|(server_)?tool_call_response)$/;
/** A UI part holds a call and, once there is one, its result. */
const UI_CALL = /^(tool-(?!(call|result|error|approval-(request|response))$)|dynamic-tool$)/;
const WRAPPED_OUTPUT = /^(text|json|content|error-text|error-json|execution-denied)$/;

/** Mastra keeps a UI message's parts inside its content, which its database holds as JSON text. */
export function partsOf({ parts, content }: Fields): unknown {
  return parts ?? fieldsOf(textOf(content)?.startsWith('{"format":2,') ? parsedIfJson(content) : content).parts;
}

export function readParts(messages: readonly unknown[]): Entry[] {
  const entries: Entry[] = [];
  readEach(messages, 'message', (message) => {
    const { role } = message;
    const parts = partsOf(message) ?? message.content;
    const list = typeof parts === 'string' ? [{ type: 'text', text: parts }] : assertList(parts, '`content`');
    if (role !== 'assistant' && role !== 'user' && role !== 'system' && role !== 'developer' && role !== 'tool') {
      throw wrongShape('`role`', 'system, user, assistant or tool', role);
    }
    for (const step of stepsOf(list)) {
      const { said, answers } = readStep(step);
      if (role === 'assistant') entries.push(said);
      for (const answer of role === 'assistant' ? answers : said.results) entries.push({ role: 'tool', ...answer });
      if (role === 'assistant' || role === 'tool' || (!said.text && said.results.length > 0)) continue;
      entries.push({ role: role === 'user' ? role : 'system', text: said.text });
    }
  });
  return entries;
}

/** One UI message holds every reply of a turn. */
function stepsOf(parts: readonly unknown[]): unknown[][] {
  const steps: unknown[][] = [[]];
  for (const part of parts) {
    if (fieldsOf(part).type !== 'step-start') steps.at(-1)!.push(part);
    else if (steps.at(-1)!.length > 0) steps.push([]);
  }
  return steps.length > 1 ? steps.filter((step) => step.length > 0) : steps;
}

function readStep(parts: readonly unknown[]): { said: ReturnType<typeof emptyAssistant>; answers: ToolResult[] } {
  const said = emptyAssistant();
  const answers: ToolResult[] = [];
  readEach(parts, 'part', (part) => {
    const type = assertText(part.type, '`type`');
    const isUi = UI_CALL.test(type) || (type.startsWith('tool-') && part.state !== undefined);
    if (type === 'text') said.text += textOf(part.text ?? part.content) ?? '';
    else if (isUi) {
      const call = { toolName: type.slice('tool-'.length), ...fieldsOf(part.toolInvocation ?? part) };
      said.toolCalls.push(readCall(call));
      const result = readUiResult(call);
      if (result) (part.providerExecuted ? said.results : answers).push(result);
    } else if (CALL.test(type)) said.toolCalls.push(readCall(part));
    else if (RESULT.test(type)) said.results.push(readResult(part));
    else if (/^(?!data-).*(tool[-_]?(use|call)|function_?call)/i.test(type) || isCallShaped(part))
      throw wrongShape('`type`', 'a known kind of part', type);
  });
  return { said, answers };
}

export function readCall(part: Fields): RequestedCall {
  const given = part.input ?? part.args ?? part.arguments ?? part.rawInput ?? part.server_tool_call;
  // The GenAI conventions let arguments be left out.
  const isWithheld = given === undefined && part.type === 'tool_call';
  return {
    id: textOf(part.toolCallId ?? part.id),
    name: assertText(part.toolName ?? part.name, "a tool call's name"),
    ...(isWithheld ? { args: unknown('not recorded') } : readArgs(given)),
    executedBy: part.providerExecuted || part.type === 'server_tool_call' ? 'provider' : 'client',
  };
}

function readResult(part: Fields): ToolResult {
  const output = fieldsOf(part.output);
  const kind = WRAPPED_OUTPUT.test(textOf(output.type) ?? '') ? (output.type as string) : undefined;
  const bare = part.output ?? part.result ?? part.response ?? part.server_tool_call_response ?? part.error;
  const value = kind ? (output.value ?? output.reason) : bare;
  const hasFailed = part.isError === true || part.type === 'tool-error' || kind?.startsWith('error');
  return {
    id: textOf(part.toolCallId ?? part.id),
    name: textOf(part.toolName) ?? undefined,
    result: kind?.endsWith('json') ? value : resultValue(value, part),
    // The GenAI conventions have no flag for a failure.
    isError: hasFailed || (part.type === 'tool-result' ? false : undefined),
    isDenied: kind === 'execution-denied',
  };
}

function readUiResult({ toolCallId, state, output, result, errorText }: Fields): ToolResult | undefined {
  const id = textOf(toolCallId);
  if (state === 'output-available' || state === 'result') return { id, result: output ?? result, isError: false };
  if (state === 'output-error') return { id, result: errorText, isError: true };
  return state === 'output-denied' ? { id, result: undefined, isDenied: true } : undefined;
}
