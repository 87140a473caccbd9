import type { Billing, PartialUsage, RequestedCall } from '../trace/events.ts';
import type { Gap, Message, ToolDefinition } from '../trace/trace.ts';

/** The answer to a tool call. */
export interface ToolResult {
  id: string | null;
  /** Given where the format pairs results by name, or the history shows it. */
  name?: string | undefined;
  /** Parsed, where it was JSON text. */
  result: unknown;
  /** Whether it is flagged as a failure. Absent where the format has no such flag, so that text may be an error. */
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

/** A tool that a request offers to the model. */
export interface OfferedTool extends Omit<ToolDefinition, 'origin'> {
  /** Its input is free text, and not JSON. */
  takesText?: true;
}

/** What a request asks of the model. */
export interface ModelRequest {
  model: string | null;
  streamed: boolean;
  /** Of the protocol, where a reply's shape depends on it. */
  version?: string | undefined;
  tools: OfferedTool[];
  /** The model may also call tools that the request only refers to: a stored prompt, a cache, a built-in toolset. */
  hasUnlistedTools: boolean;
  /** Set where the model must answer with a call: the names of the tools that it may choose from. */
  requiredTools?: string[] | undefined;
  /** Set where the answer must be JSON: its JSON Schema, which is `{}` if any object will do. */
  outputSchema?: unknown;
  conversation: Entry[];
}

/** What the model answered. */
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
  /** What it holds that the reader does not know, such as `the block "x"`. Each may be a call, and may be billed. */
  unread: string[];
  /** What it shows to be missing, such as a call that its finish reason announces. */
  gaps: Gap[];
  /** `cut`: a stream stopped before its end. `pending`: a background response that a later poll will finish. */
  state: 'whole' | 'cut' | 'pending';
}

/** The request that a reply is written for. */
export type ReplyTarget = Pick<ModelRequest, 'streamed' | 'version'> & { url: URL };

/** A reply to put into a provider's words. */
export interface ReplyDraft {
  id: string;
  model: string;
  text: string;
  /** `argsText` need not be valid JSON. */
  toolCalls: { id: string; name: string; argsText: string; offered?: OfferedTool | undefined }[];
  usage: PartialUsage & { inputTokens: number; outputTokens: number };
}

/** How the events of a stream are laid out in bytes. It knows nothing of what they mean. */
export interface Framing {
  /** Sent with a scripted reply. */
  readonly contentType: string;
  /** Whether a reply's body is in this framing. `contentType` is in lower case, and gateways often get it wrong. */
  matches(body: Uint8Array, contentType: string): boolean;
  /** The whole events of a body, which may stop anywhere. */
  decode(body: Uint8Array): unknown[];
  /** The same events one by one, for a reader that changes none of them. The built-in formats use it where it exists. */
  iterate?(body: Uint8Array): Iterable<unknown>;
  encode(events: readonly unknown[]): string | Uint8Array;
}

/** An HTTP request, for a format to say whether it is one of its own. */
export interface HttpRequest {
  method: string;
  url: URL;
  /** By lower-case name. */
  headers: Readonly<Record<string, string>>;
  /** The fields of its JSON body. Empty where it has no body. */
  body: Readonly<Record<string, unknown>>;
}

/** An `Entry` as a format's reader gives it, which may leave out what is empty. */
export type PartialEntry = Exclude<Entry, AssistantEntry> | (Pick<AssistantEntry, 'role'> & Partial<AssistantEntry>);

/** What `defineFormat` takes. A reader throws an `Error` that names the cause if it meets a shape that it does not know. */
export interface FormatDefinition {
  /** For messages, and for `format` in `endpoints`. */
  name: string;
  /** The provider in the trace and the price table, unless the host is a known provider's. Defaults to `name`. */
  provider?: string;
  /** Whether a request to any host is in this format. Test the body: other services may use the same path. */
  matchesRequest(request: HttpRequest): boolean;
  /** Whether this is one of the API's paths. That is enough at an address that is known to be a provider's. */
  matchesPath?(method: string, pathname: string): boolean;
  /** The headers, in lower case, that say what is asked, such as the model. A recording keeps and compares them. */
  headers?: readonly string[];
  readRequest(
    body: unknown,
    url: URL,
    headers: HttpRequest['headers'],
  ): Partial<Omit<ModelRequest, 'conversation'>> & { conversation: readonly PartialEntry[] };
  /** Reads a reply that is one JSON object. */
  readReply(body: unknown): Partial<ModelReply> & Pick<ModelReply, 'toolCalls'>;
  writeReply(draft: ReplyDraft, request: ReplyTarget): unknown;
  /** The JSON body of an HTTP error. Defaults to `{ error: { message } }`. */
  writeError?(status: number, message: string): unknown;
  /** Absent for an API that does not stream. */
  stream?: {
    /** The framings that a streamed reply may have. */
    framings: readonly Framing[];
    /** The one that a request asks for. Defaults to the first. */
    framingFor?(url: URL): Framing;
    /** `state` must say whether the events reached the end of the reply. */
    read(
      events: readonly unknown[],
      request?: ModelRequest,
    ): Partial<ModelReply> & Pick<ModelReply, 'toolCalls' | 'state'>;
    write(draft: ReplyDraft, request: ReplyTarget): readonly unknown[];
  };
}

/** One model API, as `defineFormat` gives it. */
export interface Format {
  readonly name: string;
  readonly provider: string;
  matchesRequest(request: HttpRequest): boolean;
  matchesPath(method: string, pathname: string): boolean;
  readonly headers: readonly string[];
  readRequest(body: unknown, url: URL, headers?: HttpRequest['headers']): ModelRequest;
  /** Reads the body of a response, streamed or not. */
  decodeReply(body: Uint8Array, contentType: string, request?: ModelRequest): ModelReply;
  /** Writes the body of a response, in the form that the request asked for. */
  encodeReply(draft: ReplyDraft, request: ReplyTarget): EncodedBody;
  encodeError(status: number, message: string): EncodedBody;
}

/** For importers, which meet a built-in format's messages and replies in logs. */
export interface LogReaders {
  readConversation(messages: readonly unknown[]): Entry[];
  readReply(body: unknown): ModelReply;
}

/** The body of a response. */
export interface EncodedBody {
  contentType: string;
  body: string | Uint8Array;
}
