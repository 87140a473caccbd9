import { REDACTED } from '../../redact/credentials.ts';
import { redactText } from '../../redact/redactor.ts';
import type { ToolCall, Trace } from '../../trace/trace.ts';
import { Losses } from './losses.ts';
import { Outlet } from './outlet.ts';
import { type ContentOptions, Privacy, readable } from './privacy.ts';
import { isKeyedByArguments, keysOf, sizeOf, toolNameOf } from './shape.ts';
import { assertClient, type RunView, type Sink, toSink } from './sink.ts';

/** pino, or any logger of its shape. */
export interface Logger {
  info(fields: object, message: string): unknown;
  /** Used for broken rules, where there is one. */
  warn?(fields: object, message: string): unknown;
}

/** Logs a `tool_call_completed` event for each finished call, and a `rule_violated` event for each broken rule. */
export function logSink(logger: Logger, options: ContentOptions = {}): Sink {
  assertClient(logger, 'info', 'logSink takes a logger such as pino()');
  const privacy = new Privacy(options, 'logSink');
  const losses = new Losses('logSink', options);
  const outlet = new Outlet(losses);

  const toolCall = (call: ToolCall, run: RunView): void => {
    const event = callEvent(call, run, privacy);
    outlet.send(() => logger.info(event, 'tool_call_completed'));
  };
  const rules = (trace: Trace): void => {
    for (const event of violationEvents(trace)) {
      outlet.send(() => logger[logger.warn ? 'warn' : 'info']!(event, 'rule_violated'));
    }
  };
  return toSink({ target: logger, losses, toolCall, rules }, outlet.flush);
}

function callEvent(call: ToolCall, run: RunView, privacy: Privacy): object {
  privacy.learn([call]);
  const { sessionId = null, userId = null, agentType = call.agent } = run.metadata;
  const error = call.error && privacy.error(call.error, run.masker, call);
  const event: Record<string, unknown> = {
    event: 'tool_call_completed',
    event_id: crypto.randomUUID(),
    session_id: sessionId,
    user_id: userId,
    tool_call_id: call.id,
    tool_name: toolNameOf(call),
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
  if (privacy.content === 'none') return event;
  event.arguments = readable(privacy.value(call.args ?? call.rawArgs, { part: 'args', tool: call.name }));
  event.result = readable(privacy.result(call));
  return event;
}

/** A violation's reason quotes values, so it is left out. */
function violationEvents({ id, metadata, rules, toolCalls }: Trace): object[] {
  return rules.flatMap(({ rule, violations }) =>
    violations.map(({ index }) => ({
      event: 'rule_violated',
      event_id: crypto.randomUUID(),
      run_id: id,
      session_id: metadata.sessionId ?? null,
      user_id: metadata.userId ?? null,
      rule: redactText(rule),
      tool_call_id: toolCalls[index]!.id,
      tool_name: toolCalls[index]!.name,
      agent_type: metadata.agentType ?? toolCalls[index]!.agent,
    })),
  );
}
