// Names and attributes follow the OpenTelemetry GenAI conventions. What those lack is under `tracespec.`.
import { type Attributes, type Context, type Span, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { trace as tracing, type Tracer } from '@opentelemetry/api';
import { OTEL_PROVIDERS } from '../../formats/providers.ts';
import { redactText } from '../../redact/redactor.ts';
import { snapshot } from '../../trace/snapshot.ts';
import type { Attempt, ModelCall, ToolCall, Trace, TraceError, Usage } from '../../trace/trace.ts';
import { now } from '../../util/clock.ts';
import { asText, type ContentPlace, type ContentPolicy } from './content-policy.ts';
import { keysOf, sizeOf, toolsOf } from './shape.ts';

interface Writer {
  tracer: Tracer;
  parent: Context;
  policy: ContentPolicy;
}

export function writeSpans(trace: Trace, { tracer, parent, policy }: Writer): void {
  const { metadata, toolCalls, modelCalls } = trace;
  policy.learn(toolCalls);
  const run = toolsOf(trace);
  const startTime = trace.startedAt ?? now();
  const endTime = startTime + (trace.metrics.durationMs ?? 0);
  const name = metadata.agentType ? `invoke_agent ${metadata.agentType}` : 'invoke_agent';
  const runSpan = tracer.startSpan(name, { startTime, attributes: runAttributes(trace, policy) }, parent);
  const top = tracing.setSpan(parent, runSpan);

  const following = modelCalls.map((): ToolCall[] => []);
  const parents = new Set<string | null>();
  for (const call of modelCalls) parents.add(call.parentId);
  for (const call of toolCalls) {
    parents.add(call.parentId);
    const asker = modelCalls[(call.step ?? 0) - 1];
    if (asker?.parentId === call.parentId) following[asker.step - 1]!.push(call);
  }

  // In the order begun, so that a parent comes before its children, even where its id is used again.
  const inside = new Map<string | null, Context>();
  for (const call of inOrder(trace)) {
    const around = inside.get(call.parentId) ?? top;
    if (!('name' in call)) {
      const at = call.startedAt ?? startTime;
      const options = { kind: SpanKind.CLIENT, startTime: at, attributes: modelAttributes(call, following) };
      const span = tracer.startSpan(chatName(call.requestedModel ?? call.model), options, around);
      finish(span, call.error && policy.error(call.error), at + (call.durationMs ?? 0));
      continue;
    }
    const asker = modelCalls[(call.step ?? 0) - 1];
    // A call seen only on the wire began some time after the reply that asked for it.
    const at = call.startedAt ?? (asker?.startedAt ?? startTime) + (asker?.durationMs ?? 0);
    const toolName = policy.toolName(call, run);
    const attributes = toolAttributes(call, toolName, policy);
    const span = tracer.startSpan(`execute_tool ${toolName}`, { startTime: at, attributes }, around);
    if (parents.has(call.id)) inside.set(call.id, tracing.setSpan(parent, span));
    if (call.status === 'invalid' && !call.error) {
      span.setAttribute('error.type', '_OTHER');
      span.setStatus({ code: SpanStatusCode.ERROR });
    }
    finish(span, call.error && policy.error(call.error, call), at + (call.durationMs ?? 0));
  }

  for (const attempt of trace.attempts) {
    // A failed request is not timed, so it is put where the reply before it ended.
    const before = modelCalls.findLast(({ tick }) => tick < attempt.tick);
    const at = (before?.startedAt ?? startTime) + (before?.durationMs ?? 0);
    const options = { kind: SpanKind.CLIENT, startTime: at, attributes: attemptAttributes(attempt) };
    const { message } = policy.error({ name: 'Error', message: attempt.message });
    finish(
      tracer.startSpan(chatName(attempt.model), options, top),
      { name: String(attempt.status ?? '_OTHER'), message },
      at,
    );
  }

  for (const { rule, violations, prevented = [] } of trace.rules) {
    for (const [event, found] of Object.entries({ rule_violated: violations, tool_call_denied: prevented })) {
      if (found.length === 0) continue;
      const ids = found.map(({ index }) => toolCalls[index]!.id);
      runSpan.addEvent(event, { 'tracespec.rule': redactText(rule), 'tracespec.tool_call_ids': ids }, endTime);
    }
  }
  finish(runSpan, policy.runError(trace), endTime);
}

const chatName = (model: string | null): string => (model ? `chat ${model}` : 'chat');

function setProvider(attributes: Attributes, provider: string | null | undefined): void {
  set(attributes, 'gen_ai.provider.name', provider && (OTEL_PROVIDERS.get(provider) ?? provider));
}

function attemptAttributes({ model, provider, status }: Attempt): Attributes {
  const attributes: Attributes = { 'gen_ai.operation.name': 'chat', 'tracespec.untimed': true };
  setProvider(attributes, provider);
  set(attributes, 'gen_ai.request.model', model);
  set(attributes, 'http.response.status_code', status);
  return attributes;
}

function inOrder({ modelCalls, toolCalls }: Trace): (ModelCall | ToolCall)[] {
  const tickOf = (call: ModelCall | ToolCall): number => ('name' in call ? call.requestedTick : call.tick);
  return [...modelCalls, ...toolCalls].sort((a, b) => tickOf(a) - tickOf(b));
}

/** An exception gets no stack, since that repeats the whole message. */
function finish(span: Span, error: TraceError | null, endTime: number): void {
  if (error) {
    span.setAttribute('error.type', error.name);
    span.recordException(error, endTime);
    span.setStatus({ code: SpanStatusCode.ERROR, message: error.message });
  }
  span.end(endTime);
}

function runAttributes(trace: Trace, policy: ContentPolicy): Attributes {
  const { input, metadata, metrics } = trace;
  const gaps = policy.gaps(trace);
  const attributes: Attributes = { 'gen_ai.operation.name': 'invoke_agent', 'tracespec.status': trace.status };
  set(attributes, 'gen_ai.agent.name', metadata.agentType);
  setProvider(attributes, (trace.modelCalls[0] ?? trace.attempts[0])?.provider);
  set(attributes, 'gen_ai.conversation.id', metadata.sessionId);
  set(attributes, 'user.id', metadata.userId);
  attributes['tracespec.run_id'] = trace.id;
  set(attributes, 'tracespec.input_length', typeof input === 'string' ? input.length : sizeOf(input));
  set(attributes, 'tracespec.iterations', metrics.steps);
  setSpend(attributes, metrics, metrics.costUsd);
  if (gaps.length > 0) attributes['tracespec.gaps'] = gaps.map((gap) => `${gap.missing}: ${gap.reason}`);
  if (policy.content === 'none') return attributes;

  set(attributes, 'gen_ai.input.messages', asMessages('user', input, policy, { part: 'input' }));
  set(
    attributes,
    'gen_ai.output.messages',
    asMessages('assistant', snapshot(trace.output), policy, { part: 'output' }),
  );
  return attributes;
}

function asMessages(role: string, value: unknown, policy: ContentPolicy, place: ContentPlace): string | undefined {
  if (value === undefined) return undefined;
  const parts = [{ type: 'text', content: asText(policy.value(value, place)) }];
  return JSON.stringify([{ role, parts, ...(role === 'assistant' && { finish_reason: 'stop' }) }]);
}

function modelAttributes(call: ModelCall, following: ToolCall[][]): Attributes {
  const calls = following[call.step - 1] ?? [];
  const ids = calls.filter(({ requestedTick }) => requestedTick === call.tick).map(({ id }) => id);
  // An agent that records its own events need not say which calls a reply asked for.
  const requested = ids.length || calls.length;
  const attributes: Attributes = { 'gen_ai.operation.name': 'chat', 'tracespec.tool_calls_requested': requested };
  setProvider(attributes, call.provider);
  set(attributes, 'gen_ai.request.model', call.requestedModel ?? call.model);
  set(attributes, 'gen_ai.response.model', call.model);
  set(attributes, 'gen_ai.agent.name', call.agent);
  if (call.finishReason !== null) attributes['gen_ai.response.finish_reasons'] = [call.finishReason];
  if (ids.length > 0) attributes['tracespec.tool_call_ids'] = ids;
  if (call.durationMs === null) attributes['tracespec.untimed'] = true;
  if (call.minCostUsd !== undefined) attributes['tracespec.partly_priced'] = true;
  setSpend(attributes, call.usage, call.costUsd);
  return attributes;
}

function toolAttributes(call: ToolCall, name: string, policy: ContentPolicy): Attributes {
  const attributes: Attributes = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': name,
    'gen_ai.tool.call.id': call.id,
    'gen_ai.tool.type': call.executedBy === 'provider' ? 'extension' : 'function',
    'tracespec.tool.argument_keys': keysOf(call.args),
    'tracespec.tool.status': call.status,
  };
  set(attributes, 'tracespec.tool.executed', call.executed);
  if (call.denials) attributes['tracespec.tool.denied_by'] = call.denials.map(({ rule }) => redactText(rule));
  set(attributes, 'gen_ai.agent.name', call.agent);
  if (call.durationMs === null) attributes['tracespec.untimed'] = true;
  if (policy.content === 'none') return attributes;

  const args = policy.value(call.args, { part: 'args', tool: call.name });
  set(attributes, 'gen_ai.tool.call.arguments', JSON.stringify(args));
  set(attributes, 'gen_ai.tool.call.result', JSON.stringify(policy.result(call)));
  return attributes;
}

function setSpend(attributes: Attributes, usage: Usage | null, costUsd: number | null): void {
  set(attributes, 'gen_ai.usage.input_tokens', usage?.inputTokens);
  set(attributes, 'gen_ai.usage.output_tokens', usage?.outputTokens);
  set(attributes, 'gen_ai.usage.cache_read.input_tokens', usage?.cacheReadTokens);
  set(attributes, 'gen_ai.usage.cache_write.input_tokens', usage?.cacheWriteTokens);
  set(attributes, 'gen_ai.usage.reasoning.output_tokens', usage?.reasoningTokens);
  set(attributes, 'tracespec.cost_usd', costUsd);
}

/** What was not measured is left out. */
function set(attributes: Attributes, key: string, value: string | number | boolean | null | undefined): void {
  if (value != null) attributes[key] = value;
}
