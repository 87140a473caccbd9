// The AI SDK's model protocol, which Mastra speaks too.
import { readContent } from '../../formats/ai-sdk/protocol.ts';
import type { AdapterScope, FrameworkReply } from '../api/index.ts';
import { openOrNewCall, requestedCall } from '../helpers.ts';

export { usageOf } from '../../formats/ai-sdk/protocol.ts';

/** A part of a reply, of its stream, or of a message. */
export interface Part {
  type: string;
  text?: string;
  delta?: string;
  toolCallId: string;
  toolName: string;
  input?: unknown;
  output?: unknown;
  result?: unknown;
  error?: unknown;
  isError?: boolean;
  invalid?: boolean;
  providerExecuted?: boolean;
  /** The rest are of a request for approval, or of its answer. */
  toolCall?: Part;
  approvalId?: string;
  approved?: boolean;
  reason?: string;
  isAutomatic?: boolean;
}

export interface PromptMessage {
  role: string;
  content: string | Part[];
}

export interface OfferedTool {
  name: string;
  description?: string;
  inputSchema?: unknown;
}

export function replyOf(parts: readonly Part[]): Pick<FrameworkReply, 'text' | 'toolCalls' | 'results'> {
  const { text, toolCalls, results } = readContent(parts);
  const endings = results.map(({ id, result, isError }) => ({
    id: id!,
    result,
    ...(isError && { status: 'error' as const }),
  }));
  return { text, toolCalls, results: endings };
}

export function usesTools(tools: readonly unknown[] | undefined, messages: readonly PromptMessage[]): boolean {
  return Boolean(tools?.length) || messages.at(-1)?.role === 'tool';
}

/** Throws rather than let a mock model's reply reach code that would run a tool in place of its double. */
export function assertPartReachable(scope: AdapterScope, { type, toolName, providerExecuted }: Part): void {
  if (type === 'tool-call' && !providerExecuted) scope.assertReachable([toolName]);
}

export function reportInvalid(scope: AdapterScope, content: readonly Part[]): void {
  for (const { invalid, toolCallId: id, toolName: name, input: args, error } of content) {
    if (invalid) openOrNewCall(scope, { id, name, args }).invalid({ error });
  }
}

export const partsOf = (messages: readonly PromptMessage[]): Part[] =>
  messages.flatMap(({ content }) => (typeof content === 'string' ? [] : content));

export interface ToolOutput {
  type: string;
  value?: unknown;
  reason?: string;
}

/** Reads the tool results that follow the model's last message. They end calls that no hook saw, such as refused ones. */
export function deliverResults(scope: AdapterScope, messages: readonly PromptMessage[]): void {
  for (const { role, content } of messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1)) {
    if (role !== 'tool') continue;
    for (const part of content as Part[]) {
      if (part.type !== 'tool-result') continue;
      const { type, value, reason } = part.output as ToolOutput;
      const call = requestedCall(scope, part.toolCallId);
      if (type === 'execution-denied') call?.deny({ result: reason });
      else call?.end(type.startsWith('error') ? { error: value } : { result: value });
    }
  }
}
