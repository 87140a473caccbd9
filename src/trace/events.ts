import type { Approval, Gap, Message, Metadata, ToolCall, ToolDefinition, ToolStatus, Trace, Usage } from './trace.ts';

/**
 * Who saw an event. Reports of one call by different witnesses are joined into one.
 * `wire` also stands for a transcript: it shows what was asked and answered, but not what ran.
 */
export type Witness = 'user' | 'wire' | 'wrapper' | 'framework' | 'mcp';

interface Seen {
  /** Milliseconds since 1970. Defaults to now. */
  at?: number | undefined;
  /** Defaults to `user`. */
  witness?: Witness;
}

interface Placed extends Seen {
  /** The tool call inside which this happened. */
  parentId?: string | null | undefined;
  agent?: string | null | undefined;
}

/** Token counts as a source gives them: any may be absent. */
export type PartialUsage = { [Kind in keyof Usage | 'totalTokens']?: number | null | undefined };

/** What a price depends on besides the model and its tokens. */
export interface Billing {
  /** Where the request went, without its query. */
  url?: string | undefined;
  /** The name in the request, which may be an alias of the one in the reply. */
  requestedModel?: string | undefined;
  serviceTier?: string | undefined;
  /** Where the reply says that inference was kept to a region. */
  region?: string | undefined;
  /** The part of `cacheWriteTokens` that is kept for an hour. */
  cacheWrite1hTokens?: number | undefined;
  webSearches?: number | undefined;
  /** The usage as the provider gave it, with the names that genai-prices' `extractUsage` has for that API. */
  reported?: { provider: string; flavor?: string; body: object } | undefined;
  /** Counts that `reported` lacks, by genai-prices' names, such as `storage_searches` or `input_audio_tokens`. */
  units?: Readonly<Record<string, number>> | undefined;
  /** What else may be billed, each as a noun phrase. With any, the cost is only a lower bound. */
  unpriced?: readonly string[] | undefined;
  /** The date of the prices, where it is not the call's own. */
  pricedAt?: number | undefined;
  /** The inferences that are billed, where a reply took several or is free. Each has its own model and tier. */
  parts?: { model: string | null; usage: PartialUsage; reported?: Billing['reported'] }[] | undefined;
}

/** A tool call that a model reply asks for. */
export interface RequestedCall {
  id?: string | null | undefined;
  name: string;
  args?: unknown;
  /** In place of `args`, where the text was not valid JSON. */
  rawArgs?: string | undefined;
  executedBy?: ToolCall['executedBy'] | undefined;
  /** Where the reply itself shows it, as for a hosted MCP call. */
  approval?: Approval | undefined;
  /** The group of tools that it is from, where the API has such groups. */
  namespace?: string | undefined;
  /** The provider's sub-agent that asked for it. */
  agent?: string | null | undefined;
}

export interface RunStartEvent extends Seen {
  type: 'run-start';
  id?: string | undefined;
  input?: unknown;
  metadata?: Metadata | undefined;
}

export interface MessageEvent extends Seen {
  type: 'message';
  role: Message['role'];
  text: string;
}

/** Tools offered to the model. */
export interface ToolsEvent extends Seen {
  type: 'tools';
  tools: readonly Omit<ToolDefinition, 'origin'>[];
}

/** A request was sent. Optional: it times the `model-call` or `model-error` with the same id. */
export interface ModelStartEvent extends Placed {
  type: 'model-start';
  id: string;
}

export interface ModelCallEvent extends Placed {
  type: 'model-call';
  id?: string | undefined;
  model?: string | null | undefined;
  provider?: string | null | undefined;
  usage?: PartialUsage | null | undefined;
  costUsd?: number | null | undefined;
  billing?: Billing | undefined;
  finishReason?: string | null | undefined;
  text?: string | undefined;
  /** The calls of one reply are concurrent. */
  toolCalls?: readonly RequestedCall[] | undefined;
  error?: unknown;
  durationMs?: number | undefined;
}

/** A model request got no reply. */
export interface ModelErrorEvent extends Seen {
  type: 'model-error';
  id?: string | undefined;
  model?: string | null | undefined;
  provider?: string | null | undefined;
  status?: number | null | undefined;
  message: string;
}

export interface ToolStartEvent extends Placed, RequestedCall {
  type: 'tool-start';
  /** Defaults to true, and to `null` for the `wire` witness. */
  executed?: boolean | null | undefined;
}

export interface ToolEndEvent extends Seen {
  type: 'tool-end';
  id?: string | null | undefined;
  /** Finds the call where the model gave it no id. */
  name?: string | undefined;
  result?: unknown;
  error?: unknown;
  /** Overrides what the result and error suggest. */
  status?: ToolStatus | undefined;
  /** The source marks every failure, so a result that is plain text is no error. */
  hasErrorFlag?: boolean | undefined;
  executed?: boolean | null | undefined;
  durationMs?: number | undefined;
}

/** A call waits for approval, or has had its answer. A call that is `rejected` ends as `denied`. */
export interface ToolApprovalEvent extends Seen {
  type: 'tool-approval';
  /** Of a call in this run, or of one that an earlier turn of the conversation left pending. */
  id: string;
  approval: Approval;
  /** The arguments that are put up for approval, or were approved. Other ones than before make the call `edited`. */
  args?: unknown;
  /** For `rejected`: what the model is told. */
  result?: unknown;
  /** The call as it was requested, in case that was in another run. */
  call?: Pick<RequestedCall, 'name' | 'args' | 'rawArgs'> | undefined;
}

export interface HandoffEvent extends Seen {
  type: 'handoff';
  from?: string | null | undefined;
  to: string;
}

export interface GapEvent extends Seen, Gap {
  type: 'gap';
}

export interface RunEndEvent extends Seen {
  type: 'run-end';
  output?: unknown;
  error?: unknown;
  status?: Trace['status'] | undefined;
  /** Totals for the whole run. They are never added to those of its model calls. */
  usage?: PartialUsage | null | undefined;
  costUsd?: number | null | undefined;
  /** The model whose prices apply to `usage`. */
  model?: string | null | undefined;
  durationMs?: number | undefined;
}

/** What `record` and `TraceCollector.onEvent` take. */
export type TraceEvent =
  | RunStartEvent
  | MessageEvent
  | ToolsEvent
  | ModelStartEvent
  | ModelCallEvent
  | ModelErrorEvent
  | ToolStartEvent
  | ToolEndEvent
  | ToolApprovalEvent
  | HandoffEvent
  | GapEvent
  | RunEndEvent;
