import type { ModelCallEvent, ToolEndEvent, TraceEvent } from '../trace/events.ts';
import type { ModelReply, ModelRequest, ToolResult } from './format.ts';

/** What the reply itself does not say. `billing` is merged with the reply's. */
export interface ReplyContext extends Pick<
  ModelCallEvent,
  'id' | 'provider' | 'billing' | 'at' | 'durationMs' | 'parentId' | 'agent' | 'error'
> {
  /** Supplies the model's name where the reply has none, and says whether its list of tools was complete. */
  request?: Pick<ModelRequest, 'model' | 'hasUnlistedTools'> | undefined;
}

/** A reply as collector events: the model call, then the end of each call that the provider ran. */
export function replyEvents(reply: ModelReply, context: ReplyContext = {}): TraceEvent[] {
  const { request, id, provider, at, durationMs, parentId, agent } = context;
  const { usage, costUsd, finishReason, text, toolCalls, unread } = reply;
  const unpriced = [...(reply.billing.unpriced ?? []), ...unread];
  const events: TraceEvent[] = [];
  if (request?.hasUnlistedTools && toolCalls.length > 0) {
    events.push({ type: 'tools', witness: 'wire', at, tools: toolCalls.map(({ name }) => ({ name })) });
  }
  events.push({
    type: 'model-call',
    witness: 'wire',
    id,
    provider,
    at,
    durationMs,
    parentId,
    agent,
    model: reply.model ?? request?.model,
    usage,
    costUsd,
    billing: { requestedModel: request?.model ?? undefined, ...reply.billing, ...context.billing, unpriced },
    finishReason,
    text,
    toolCalls,
    error: reply.error ?? context.error ?? (reply.state === 'cut' ? 'the stream stopped before its end' : undefined),
  });
  for (const result of reply.results) events.push({ ...resultEvent(result, at), executed: true });
  if (reply.hasOtherCalls) {
    const reason = 'a reply had several choices with tool calls, and only the first is read. Ask for one choice.';
    events.push({ type: 'gap', witness: 'wire', at, missing: 'calls', reason });
  }
  for (const gap of reply.gaps) events.push({ type: 'gap', witness: 'wire', at, ...gap });
  if (unread.length > 0) {
    const reason = `a reply holds ${unread.join(' and ')}, which tracespec does not know and which may be a tool call. Update tracespec, or read it with \`defineFormat\`.`;
    events.push({ type: 'gap', witness: 'wire', at, missing: 'calls', reason });
  }
  return events;
}

/** A tool's answer, as the model was told it. */
export function resultEvent({ id, name, result, isError, isDenied }: ToolResult, at?: number): ToolEndEvent {
  const event: ToolEndEvent = {
    type: 'tool-end',
    witness: 'wire',
    at,
    id,
    name,
    result,
    hasErrorFlag: isError !== undefined,
  };
  if (isDenied) return { ...event, status: 'denied', executed: false };
  return isError ? { ...event, status: 'error' } : event;
}
