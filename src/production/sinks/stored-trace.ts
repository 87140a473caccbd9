import { redactData, redactText } from '../../redact/redactor.ts';
import { toJsonSchema } from '../../trace/schema.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { encode } from '../../trace/stored.ts';
import type { Finding, Metadata, RuleOutcome, ToolCall, Trace } from '../../trace/trace.ts';
import { mapValues } from '../../util/values.ts';
import type { ContentPolicy } from './content-policy.ts';
import { toolsOf } from './shape.ts';
import type { RunInfo } from './sink.ts';

const LEFT_OUT = 'the session log leaves the reason out';

/** Metadata that says which run this is. The caller's own keys count as content. */
const isLabel = (key: string, value: unknown): boolean =>
  key === 'trial' ? typeof value === 'number' : key === 'sessionId' || key === 'userId' || key === 'agentType';

/** A trace in its stored form, with as much of its content as `policy` allows. */
export function storedTrace(trace: Trace, policy: ContentPolicy): Trace {
  policy.learn(trace.toolCalls);
  const run = toolsOf(trace);
  const messages = trace.messages.map((message) => ({
    ...message,
    text: policy.text(message.text, { part: 'message' }),
  }));

  const gaps = policy.gaps(trace);
  const remedy = policy.content === 'full' ? 'A part was redacted.' : "Give sessionSink `content: 'full'`.";
  if (messages.some(({ text }, index) => text !== trace.messages[index]!.text)) {
    gaps.push({ missing: 'content', reason: `the sink did not keep the messages as they were. ${remedy}` });
  }

  const output = policy.value(snapshot(trace.output), { part: 'output' });
  const kept = typeof trace.output === 'string' ? [output] : messages.map(({ text }) => text);

  // Each field is named, so that one added to `Trace` cannot reach the log unseen.
  return {
    version: trace.version,
    id: trace.id,
    source: trace.source,
    input: policy.value(trace.input, { part: 'input' }),
    output,
    text: kept.includes(trace.text) ? trace.text : null,
    metadata: storedMetadata(trace.metadata, policy),
    status: trace.status,
    error: policy.runError(trace),
    startedAt: trace.startedAt,
    messages,
    // Descriptions and schemas can be written for the one user, with their accounts as an enum.
    tools: trace.tools
      .filter(({ name }) => run.hasTool(name))
      .map((tool) =>
        policy.content === 'full'
          ? redactData({ ...tool, inputSchema: toJsonSchema(tool.inputSchema) })
          : { name: tool.name, origin: tool.origin },
      ),
    toolCalls: trace.toolCalls.map((call) => storedCall(call, policy, run)),
    modelCalls: trace.modelCalls.map((call) => ({
      ...call,
      error: call.error && policy.error(call.error),
      ...(call.text !== undefined && { text: policy.text(call.text, { part: 'message' }) }),
      ...(call.note && { note: policy.reason(call.note) }),
    })),
    attempts: trace.attempts.map((attempt) => ({
      ...attempt,
      message: policy.error({ name: 'Error', message: attempt.message }).message,
    })),
    handoffs: trace.handoffs,
    metrics: trace.metrics,
    gaps,
    rules: trace.rules.map((outcome) => storedOutcome(outcome, policy)),
  };
}

export function storedMetadata(metadata: Metadata, policy: ContentPolicy): Metadata {
  return mapValues(metadata, (value, key) =>
    isLabel(key, value) ? encode(value) : policy.value(value, { part: 'metadata', key }),
  );
}

export function storedCall(call: ToolCall, policy: ContentPolicy, run: Pick<RunInfo, 'hasTool'>): ToolCall {
  const place = { part: 'args', tool: call.name } as const;
  return {
    ...call,
    name: policy.toolName(call, run),
    args: policy.value(call.args, place),
    result: policy.result(call),
    error: call.error && policy.error(call.error, call),
    ...(call.requestedArgs !== undefined && { requestedArgs: policy.value(call.requestedArgs, place) }),
    ...(call.denials && { denials: call.denials.map(({ rule }) => ({ rule: redactText(rule), reason: LEFT_OUT })) }),
    ...(call.rawArgs !== undefined && { rawArgs: policy.text(call.rawArgs, place) }),
  };
}

/** A violation's reason quotes values where no hook can find them. `tracespec check` works it out again from content. */
function storedOutcome(outcome: RuleOutcome, policy: ContentPolicy): RuleOutcome {
  const { rule, triggered, violations, prevented, undecided } = outcome;
  const withoutReason = ({ index, path }: Finding): Finding => ({ index, reason: LEFT_OUT, ...(path && { path }) });
  return {
    rule: redactText(rule),
    triggered,
    violations: violations.map(withoutReason),
    ...(prevented && { prevented: prevented.map(withoutReason) }),
    ...(undecided !== undefined && { undecided: policy.reason(undecided) }),
  };
}
