import type { ModelCallEvent, ToolEndEvent, TraceEvent } from '../trace/events.ts';
import type { ModelReply, ModelRequest, ToolResult } from './format.ts';

/** What the reply itself does not say. `billing` is merged with the reply's. */
export interface ReplyContext extends Pick<
  ModelCallEvent,
  'id' | 'provider' | 'billing' | 'at' | 'durationMs' | 'parentId' | 'agent' | 'error'
> {
  /** Supplies the model's name where the reply has none, and says whether its list of tools was complete. */
  request?: Pick<ModelRequest, 'model' | 'hasUnlistedTools'> | undefined;
  /** A script's counts are as its author wrote them, zeros included. */
  isScripted?: boolean;
}

/** A reply as collector events: the model call, then the end of each call that the provider ran. */
export function replyEvents(reply: ModelReply, context: ReplyContext = {}): TraceEvent[] {
  const { request, id, provider, at, durationMs, parentId, agent } = context;
  const { costUsd, finishReason, text, toolCalls, unread } = reply;
  const usage = context.isScripted ? reply.usage : withoutPlaceholderZeros(reply);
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

/** Gateways write 0 for a count that they do not have. No prompt is 0 tokens long, and nor is an answer. */
function withoutPlaceholderZeros({ usage, billing, text, toolCalls }: ModelReply): ModelReply['usage'] {
  if (billing.parts?.length === 0) return usage;
  if (usage?.inputTokens === 0) return usage.outputTokens ? { ...usage, inputTokens: null } : null;
  // Converse has no reply without counts, so there is nothing for a zero to stand in for.
  if (billing.reported?.provider === 'aws') return usage;
  return usage?.outputTokens === 0 && (text || toolCalls.length > 0) ? { ...usage, outputTokens: null } : usage;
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
