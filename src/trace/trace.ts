/** The version of the stored trace format. */
export const TRACE_VERSION = 1;

/** Everything that one run of an agent did, as plain read-only data. */
export interface Trace<Tools = unknown, Output = unknown> {
  readonly version: typeof TRACE_VERSION;
  readonly id: string;
  /** Where the model's answers came from. */
  readonly source: 'live' | 'scripted' | 'replayed' | 'imported';
  readonly input: unknown;
  /** What the agent returned. */
  readonly output: Output;
  /** The final answer: the output if that is a string, else the last reply of the main dialogue, else `null`. */
  readonly text: string | null;
  readonly metadata: Metadata;
  readonly status: 'completed' | 'failed' | 'aborted';
  readonly error: TraceError | null;
  /** Milliseconds since 1970. */
  readonly startedAt: number | null;
  readonly messages: readonly Message[];
  readonly tools: readonly ToolDefinition[];
  /** In the order requested. */
  readonly toolCalls: readonly ToolCall[];
  readonly modelCalls: readonly ModelCall[];
  /** Model requests that got no reply: an HTTP error or a lost connection. */
  readonly attempts: readonly Attempt[];
  readonly handoffs: readonly Handoff[];
  readonly metrics: Metrics;
  /** What the trace is known to lack. A check that depends on it cannot tell. */
  readonly gaps: readonly Gap[];
  /** What the harness's own `rules` found. */
  readonly rules: readonly RuleOutcome[];
  /** Where the harness had a `workspace`: the run's copy, which lasts until the test ends, and its changes by path. */
  readonly workspace?: { readonly path: string; readonly changes: readonly FileChange[] };
  /** Never set: it carries the tools' types to the matchers. */
  readonly '~tools'?: Tools;
}

/** A file that a run has changed in its workspace. */
export interface FileChange {
  /** Within the workspace, with `/` between its parts. */
  readonly path: string;
  readonly change: 'added' | 'modified' | 'deleted';
  /** The hunks of a unified diff, cut short if they are long, or a sentence where there can be none. */
  readonly diff: string;
}

/** Labels of a run. */
export interface Metadata {
  readonly sessionId?: string;
  readonly userId?: string;
  readonly agentType?: string;
  readonly [key: string]: unknown;
}

/** An error as data. */
export interface TraceError {
  readonly name: string;
  readonly message: string;
}

/** One message of the conversation. */
export interface Message {
  readonly role: 'system' | 'user' | 'assistant';
  readonly text: string;
  readonly turn: number;
  /** Its place on the run's logical clock. */
  readonly tick: number;
}

/** A tool that the agent had. */
export interface ToolDefinition {
  readonly name: string;
  /** Its group, where the API has such groups. Two groups may each have a tool of one name. */
  readonly namespace?: string;
  readonly description?: string;
  /** JSON Schema, or a Standard Schema. The stored form holds JSON Schema. */
  readonly inputSchema?: unknown;
  /** `declared` to the harness, `offered` to the model, or only `observed`, in a call or in a traced set. */
  readonly origin: 'declared' | 'offered' | 'observed';
}

export const TOOL_STATUSES = ['ok', 'error', 'invalid', 'denied', 'unfinished'] as const;

/** How a tool call ended. `invalid` is bad arguments or an unknown tool. */
export type ToolStatus = (typeof TOOL_STATUSES)[number];

export const APPROVALS = ['pending', 'approved', 'edited', 'rejected'] as const;

/** What was decided of a call that needed approval. `edited` is approved with other arguments. */
export type Approval = (typeof APPROVALS)[number];

/** One call of a tool, recorded when it was requested. */
export interface ToolCall<Args = unknown, Result = unknown> {
  /** As the provider gave it, so two calls can share one. */
  readonly id: string;
  readonly name: string;
  /** The group of tools that it is from, where the API has such groups. */
  readonly namespace?: string;
  /** What the tool received, or else what the model asked for. */
  readonly args: Args;
  /** What the model asked for, where the tool received something else. */
  readonly requestedArgs?: unknown;
  /** The model's argument text, where it was not valid JSON. */
  readonly rawArgs?: string;
  readonly result: Result;
  readonly error: TraceError | null;
  readonly status: ToolStatus;
  /** Whether the tool's own body ran; `null` where that is not known. */
  readonly executed: boolean | null;
  /** Set where the call needed approval. */
  readonly approval?: Approval;
  /** Set where a stub answered in place of the body. */
  readonly stubbed?: true;
  /** Set where the status is `ok`, but the result is text that may be a thrown error. */
  readonly mayHaveFailed?: true;
  /** The kind of fault that was injected into this call. */
  readonly fault?: string;
  /** Set where `enforce` denied it: each rule that it would have broken. */
  readonly denials?: readonly Denial[];
  readonly executedBy: 'client' | 'provider';
  /** The model call that asked for it, or else the latest one. */
  readonly step: number | null;
  readonly turn: number;
  /** The tool call inside which this one was made. */
  readonly parentId: string | null;
  readonly agent: string | null;
  /** Milliseconds since 1970. */
  readonly startedAt: number | null;
  readonly durationMs: number | null;
  /** On the run's logical clock. A model's calls count as requested when its request was sent. */
  readonly requestedTick: number;
  readonly finishedTick: number | null;
}

/** Tokens. Input includes cache reads and writes, and output includes reasoning. `null` is not measured. */
export interface Usage {
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  readonly cacheReadTokens: number | null;
  readonly cacheWriteTokens: number | null;
  readonly reasoningTokens: number | null;
}

/** One reply of a model. */
export interface ModelCall {
  readonly model: string | null;
  /** The name in the request, where the reply gave another. */
  readonly requestedModel?: string;
  readonly provider: string | null;
  readonly usage: Usage | null;
  readonly costUsd: number | null;
  /** What the rest costs, where `costUsd` is `null` because a part has no price. */
  readonly minCostUsd?: number;
  readonly finishReason: string | null;
  /** Set where the reply broke off after it had begun. */
  readonly error: TraceError | null;
  /** Anything odd about its usage or price. */
  readonly note?: string;
  /** Set where it answers a side request, such as one for a title, and so is no part of `messages`. */
  readonly side?: true;
  /** What the model said, where that was to a side request. */
  readonly text?: string;
  /** Counted from 1. */
  readonly step: number;
  readonly turn: number;
  readonly parentId: string | null;
  readonly agent: string | null;
  readonly startedAt: number | null;
  readonly durationMs: number | null;
  /** When its request was sent, on the run's logical clock. */
  readonly tick: number;
}

/** A model request that got no reply. */
export interface Attempt {
  readonly model: string | null;
  readonly provider?: string;
  /** The HTTP status, or `null` for a lost connection. */
  readonly status: number | null;
  readonly message: string;
  readonly tick: number;
}

/** Control passing from one agent to another. */
export interface Handoff {
  readonly from: string | null;
  readonly to: string;
  readonly tick: number;
}

/** Totals of a run. `null` is not measured, which is never the same as 0. */
export interface Metrics extends Usage {
  readonly costUsd: number | null;
  readonly durationMs: number | null;
  /** The number of model calls. */
  readonly steps: number | null;
}

/** Something that a trace lacks: some of its calls, some of its spend, or its text and values. */
export interface Gap {
  readonly missing: 'calls' | 'usage' | 'content';
  /** The cause, and how to mend it. */
  readonly reason: string;
}

/** Why an enforced rule did not let a call run. */
export interface Denial {
  readonly rule: string;
  readonly reason: string;
}

/** One call that broke a rule, or would have. */
export interface Finding {
  /** Its place in `toolCalls`. */
  readonly index: number;
  readonly reason: string;
  /** Where it came after an `inject` fault: that call, then each through which a value passed on its way to this one. */
  readonly path?: readonly number[];
}

/** What one rule found in one run. */
export interface RuleOutcome {
  /** The rule's name, or the rule in plain words. */
  readonly rule: string;
  /** How many calls it applied to. */
  readonly triggered: number;
  /** Each call that broke it. */
  readonly violations: readonly Finding[];
  /** Each call that it denied under `enforce`, if there was one. */
  readonly prevented?: readonly Finding[];
  /** Why it could not be checked. */
  readonly undecided?: string;
}

/** The calls in a list that is not frozen, which V8 walks much faster than the trace's own. */
export function callsOf(trace: Trace): readonly ToolCall[] {
  return [...trace.toolCalls];
}

/** A is before B only if A had finished when B was requested. */
export function isBefore(a: ToolCall, b: ToolCall): boolean {
  return a.finishedTick !== null && a.finishedTick < b.requestedTick;
}

/** What counts towards a tool's errors. A call that was denied did not fail. */
export const isFailure = ({ status }: ToolCall): boolean => status === 'error' || status === 'invalid';

export const isBroken = (outcome: RuleOutcome): boolean => outcome.violations.length > 0;

export const brokeRule = (trace: Trace): boolean => trace.rules.some(isBroken);

/** Errors with which tracespec ends a run, as when its script gives out. An agent's own error is its own ending. */
const STOPS = new Set(['StoppedError', 'LimitError', 'UsageError', 'CannotTellError']);

export const wasStopped = ({ status, error }: Trace): boolean => status === 'aborted' || STOPS.has(error?.name ?? '');

export const CALLS_AND_USAGE = ['calls', 'usage'] as const;

/** What a trace lacks where part of its run went unseen. */
export const unseenPart = (reason: string): Gap[] => CALLS_AND_USAGE.map((missing) => ({ missing, reason }));

/** Judged by shape, since a trace may come from a file or from another copy of this module. */
export function isTrace(value: unknown): value is Trace {
  const trace = value as Partial<Trace> | null | undefined;
  return (
    trace?.version === TRACE_VERSION &&
    Array.isArray(trace.toolCalls) &&
    Array.isArray(trace.modelCalls) &&
    Array.isArray(trace.gaps) &&
    typeof trace.metrics === 'object'
  );
}
