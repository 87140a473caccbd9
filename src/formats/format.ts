import type { Billing, PartialUsage, RequestedCall } from '../trace/events.ts';
import type { Message, ToolDefinition } from '../trace/trace.ts';

/** The answer to a tool call. */
export interface ToolResult {
  id: string | null;
  /** Given where the format pairs results by name, or the history shows it. */
  name?: string | undefined;
  /** Parsed, where it was JSON text. */
  result: unknown;
  /** True where the format itself flags a failure. */
  isError?: boolean | undefined;
  /** True where the format says that the call was not allowed to run. */
  isDenied?: boolean | undefined;
}

/** One entry of a conversation, in no provider's terms. */
export type Entry =
  | { role: Exclude<Message['role'], 'assistant'>; text: string }
  | { role: 'assistant'; text: string; toolCalls: RequestedCall[]; /** Of provider-run calls. */ results: ToolResult[] }
  | ({ role: 'tool' } & ToolResult);

export type AssistantEntry = Extract<Entry, { role: 'assistant' }>;

export type OfferedTool = Omit<ToolDefinition, 'origin'>;

export interface ModelRequest {
  model: string | null;
  streamed: boolean;
  tools: OfferedTool[];
  /** The model may also call tools that the request only refers to: a stored prompt, a cache, a built-in toolset. */
  hasUnlistedTools: boolean;
  conversation: Entry[];
}

export interface ModelReply {
  /** The provider's id for it. */
  id: string | null;
  model: string | null;
  text: string;
  toolCalls: RequestedCall[];
  /** Of provider-run calls, which may have been requested in an earlier reply. */
  results: ToolResult[];
  usage: PartialUsage | null;
  costUsd: number | null;
  billing: Billing;
  finishReason: string | null;
  /** The provider's message, where the reply failed after status 200. */
  error: string | null;
  /** A choice other than the first calls a tool, and the agent may act on that one. */
  hasOtherCalls: boolean;
  /** `cut`: a stream stopped before its end. `pending`: a background response that a later poll will finish. */
  state: 'whole' | 'cut' | 'pending';
}

/** A reply to put into a provider's words. */
export interface ReplyDraft {
  id: string;
  model: string;
  text: string;
  /** `argsText` need not be valid JSON. */
  toolCalls: { id: string; name: string; argsText: string }[];
  /** `null` reads back as `null`, even in a format whose clients insist on numbers. */
  usage: PartialUsage | null;
}

/** Everything that tracespec knows of one provider API. Readers throw an `Error` naming the cause on a foreign shape. */
export interface Format {
  readonly name: 'openai-chat' | 'openai-responses' | 'anthropic' | 'gemini';
  /** The provider, where the host does not name another. */
  readonly provider: string;
  /** Whether a request with this method and path asks for a reply in this format. */
  serves(method: string, pathname: string): boolean;
  readRequest(body: unknown, url: URL): ModelRequest;
  /** A list of messages, as in a request or a saved transcript. */
  readConversation(messages: readonly unknown[]): Entry[];
  readReply(body: unknown): ModelReply;
  /** The parsed `data` of each event of a stream; `[DONE]` stays text. */
  readStream(events: readonly unknown[]): ModelReply;
  writeReply(draft: ReplyDraft): unknown;
  /** Server-sent events, each as text with its blank line. */
  writeStream(draft: ReplyDraft): string[];
  writeError(status: number, message: string): unknown;
}
