import type { Violation } from '../../check/rules/evaluate.ts';
import { REDACTED } from '../../redact/credentials.ts';
import { redactText } from '../../redact/redactor.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { type ContentOptions, ContentPolicy, readable } from './content-policy.ts';
import { defineSink } from './define-sink.ts';
import { isKeyedByArguments, keysOf, sizeOf, toolsOf } from './shape.ts';
import { assertClient, type RunInfo, type Sink } from './sink.ts';

/** pino, or any logger of its shape. */
export interface Logger {
  info(fields: object, message: string): unknown;
  /** Used for broken rules and denied calls, where there is one. */
  warn?(fields: object, message: string): unknown;
}

/** Logs `tool_call_completed` for each finished call, and `rule_violated` or `tool_call_denied` for what rules find. */
export function logSink(logger: Logger, options: ContentOptions = {}): Sink {
  assertClient(logger, 'info', 'logSink takes a logger such as pino()');
  const policy = new ContentPolicy(options, 'logSink');
  const logRule = (event: string) => (violation: Violation, trace: Trace) =>
    logger[logger.warn ? 'warn' : 'info']!({ event, ...ruleFields(violation, trace, policy) }, event);
  return defineSink({
    name: 'logSink',
    target: logger,
    unredacted: true,
    onError: options.onError,
    onToolCall: (call, run) => logger.info(callEvent(call, run, policy), 'tool_call_completed'),
    onViolation: logRule('rule_violated'),
    onDenial: logRule('tool_call_denied'),
  });
}

function callEvent(call: ToolCall, run: RunInfo, policy: ContentPolicy): object {
  policy.learn([call]);
  const { sessionId = null, userId = null, agentType = call.agent } = run.metadata;
  const error = call.error && policy.error(call.error, call);
  const event: Record<string, unknown> = {
    event: 'tool_call_completed',
    event_id: crypto.randomUUID(),
    session_id: sessionId,
    user_id: userId,
    tool_call_id: call.id,
    tool_name: policy.toolName(call, run),
    argument_keys: keysOf(call.args),
    started_at: call.startedAt === null ? null : new Date(call.startedAt).toISOString(),
    latency_ms: call.durationMs === null ? null : Math.round(call.durationMs * 1000) / 1000,
    success: call.status === 'ok',
    status: call.status,
    error_type: error && error.name,
    error_message: error && error.message,
    result_keys: isKeyedByArguments(call) ? [REDACTED] : keysOf(call.result),
    result_size_bytes: sizeOf(call.result),
    iteration: call.step,
    model: run.modelOf(call),
    agent_type: agentType,
  };
  if (policy.content === 'none') return event;
  event.arguments = readable(policy.value(call.args ?? call.rawArgs, { part: 'args', tool: call.name }));
  event.result = readable(policy.result(call));
  return event;
}

/** A violation's reason quotes values, so it is left out. */
function ruleFields({ rule, call }: Violation, trace: Trace, policy: ContentPolicy): object {
  const { sessionId = null, userId = null, agentType = call.agent } = trace.metadata;
  return {
    event_id: crypto.randomUUID(),
    run_id: trace.id,
    session_id: sessionId,
    user_id: userId,
    rule: redactText(rule),
    tool_call_id: call.id,
    tool_name: policy.toolName(call, toolsOf(trace)),
    agent_type: agentType,
  };
}
