// The events that only tracespec's own sources send. Users send those of trace/events.ts.
import type { PartialUsage, RequestedCall, ToolEndEvent, TraceEvent, Witness } from '../trace/events.ts';
import type { SentRequest } from '../trace/sent.ts';
import type { ToolCall, ToolDefinition, Trace } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';
import type { EnteredWrappers } from './entered-wrappers.ts';

/**
 * Where a tool call stands. A model has `requested` it, a framework or wrapper has `started` it, it is `paused` while it
 * waits for a person, or it has `ended`.
 */
export type CallState = 'requested' | 'started' | 'paused' | 'ended';

/** A tool call of a run that is under way. It stays current, and only events change it. */
export interface CallView extends Pick<
  ToolCall,
  'name' | 'args' | 'result' | 'status' | 'executed' | 'executedBy' | 'step' | 'agent' | 'approval'
> {
  /** Its place in the trace's `toolCalls`. */
  readonly index: number;
  /** As the model or framework gave it. */
  readonly id: string | undefined;
  readonly state: CallState;
  readonly parent: CallView | undefined;
  /** Whether a model's reply has asked for it. */
  readonly wasRequested: boolean;
  /** Whether it has reached a wrapper, and so met the run's doubles. */
  readonly reachedWrapper: boolean;
  /** Whether the framework answered it itself, as with a handoff, so that none of the user's code ran. */
  readonly isBuiltIn: boolean;
}

/** Where in a run something happened. */
export interface Place {
  parent: CallView | undefined;
  agent: string | null;
  /** Model calls that a framework has begun here. One that another witness carries is left to that witness. */
  requests?: { carried: boolean; agent?: string | null }[] | undefined;
}

/** How a call ended. `threw` tells `throw undefined` from no error. */
export type CallEnding = Pick<
  ToolEndEvent,
  'result' | 'error' | 'status' | 'executed' | 'durationMs' | 'hasErrorFlag'
> & { threw?: true };

/** Ends a call that the sender holds, where `tool-end` has to find it by its id or name. */
export interface CallEndEvent extends CallEnding {
  type: 'call-end';
  call: CallView;
  witness: Witness;
}

/** Replaces what is known of a call. */
export interface CallUpdateEvent {
  type: 'call-update';
  call: CallView;
  change: Partial<Pick<ToolCall, 'executed' | 'stubbed' | 'denials' | 'fault' | 'args' | 'result' | 'durationMs'>> & {
    state?: 'paused';
    isBuiltIn?: true;
  };
}

/** These tools have a wrapper. `isOnPath`: the agent has no way past it, so they cannot run unseen. */
export interface ToolsWrappedEvent {
  type: 'tools-wrapped';
  names: Iterable<string>;
  isOnPath: boolean;
}

/** What a request shows of its place in the run. */
export interface RequestFacts {
  /** The model must answer with a call. */
  requiresCall?: boolean;
  /** Whether it offers tools, or brings the model a tool's result. */
  usesTools: boolean;
  streamed: boolean;
  system: readonly string[];
  /** The text of the model's last message in its history. */
  lastReply?: string | undefined;
  /** The id of the request before it, where the provider holds the history. */
  continues?: string | undefined;
}

/** Everything that the collector takes. */
export type CollectorEvent =
  | TraceEvent
  | CallEndEvent
  | CallUpdateEvent
  | ToolsWrappedEvent
  /** What earlier runs of the same agent have shown. This run adds to it. */
  | { type: 'wrappers-entered'; entered: EnteredWrappers }
  /** Describes the model request with this id, so that a side request can be told from the main dialogue. */
  | { type: 'request-read'; id: string; witness: Witness; facts: RequestFacts }
  /** What went to a provider. `id` is that of the wire's `model-start`, where it is a model request. */
  | { type: 'request-sent'; id: string | undefined; request: SentRequest }
  /** The calls that earlier turns of the conversation left waiting for approval. */
  | { type: 'calls-pending'; calls: readonly RequestedCall[] }
  | { type: 'tools-declared'; tools: readonly ToolDefinition[] }
  /** Forgets a framework's `model-start`, since another witness reports that request. */
  | { type: 'model-withdrawn'; id: string }
  /** The wire's request with this id is answered with made-up token counts, which the agent may report as real. */
  | { type: 'placeholder-usage'; id: string; usage: PartialUsage | null }
  /** The agent has done something that no trace shows, such as yield a chunk. It lets limits look at the clock. */
  | { type: 'progress' }
  /** Where the model's answers come from. `isEmpty`: from a script with no steps, so there can be none. */
  | { type: 'source'; source: Trace['source']; isEmpty?: boolean };

const PUBLIC: Record<TraceEvent['type'], true> = {
  'run-start': true,
  message: true,
  tools: true,
  'model-start': true,
  'model-call': true,
  'model-error': true,
  'tool-start': true,
  'tool-end': true,
  'tool-approval': true,
  handoff: true,
  gap: true,
  'run-end': true,
};

/** A user's emitter may send any other kind, and one of those must not be taken for ours. */
export function isTraceEvent(event: unknown): event is TraceEvent {
  return isRecord(event) && Object.hasOwn(PUBLIC, String(event.type));
}
