import { redactData, redactText } from '../../redact/redactor.ts';
import { toJsonSchema } from '../../trace/schema.ts';
import { snapshot } from '../../trace/snapshot.ts';
import { encode } from '../../trace/stored.ts';
import type { Gap, RuleOutcome, ToolCall, Trace, TraceError } from '../../trace/trace.ts';
import { mapValues } from '../../util/values.ts';
import type { Masker } from './masker.ts';
import type { Privacy } from './privacy.ts';

/** Metadata that says which run this is. The caller's own keys count as content. */
const isLabel = (key: string, value: unknown): boolean =>
  key === 'trial' ? typeof value === 'number' : key === 'sessionId' || key === 'userId' || key === 'agentType';

const WITHHELD: Gap = {
  missing: 'content',
  reason: "the session log does not hold the messages as they were. Give sessionSink `content: 'full'`.",
};

/** A trace in its stored form, with as much of its content as `privacy` allows. */
export function sessionRecord(trace: Trace, privacy: Privacy, masker: Masker): Trace {
  privacy.learn(trace.toolCalls);
  const error = (given: TraceError | null): TraceError | null => given && privacy.error(given, masker);
  const messages = trace.messages.map((message) => ({
    ...message,
    text: privacy.text(message.text, { part: 'message' }),
  }));
  const isWhole = messages.every(({ text }, index) => text === trace.messages[index]!.text);
  const gaps = trace.gaps.map(({ missing, reason }) => ({ missing, reason: privacy.reason(reason, masker) }));

  // Each field is named, so that one added to `Trace` cannot reach the log unseen.
  return {
    version: trace.version,
    id: trace.id,
    source: trace.source,
    input: privacy.value(trace.input, { part: 'input' }),
    output: privacy.value(snapshot(trace.output), { part: 'output' }),
    metadata: mapValues(trace.metadata, (value, key) =>
      isLabel(key, value) ? encode(value) : privacy.value(value, { part: 'metadata', key }),
    ),
    status: trace.status,
    error: privacy.runError(trace, masker),
    startedAt: trace.startedAt,
    messages,
    // Descriptions and schemas can be written for the one user, with their accounts as an enum.
    tools: trace.tools.map((tool) =>
      privacy.content === 'full'
        ? (redactData({ ...tool, inputSchema: toJsonSchema(tool.inputSchema) }) as typeof tool)
        : { name: tool.name, origin: tool.origin },
    ),
    toolCalls: trace.toolCalls.map((call) => callRecord(call, privacy, masker)),
    modelCalls: trace.modelCalls.map((call) =>
      call.error || call.note
        ? { ...call, error: error(call.error), note: call.note && privacy.reason(call.note, masker) }
        : call,
    ),
    attempts: trace.attempts.map((attempt) => ({
      ...attempt,
      message: privacy.error({ name: 'Error', message: attempt.message }, masker).message,
    })),
    handoffs: trace.handoffs,
    metrics: trace.metrics,
    gaps: isWhole ? gaps : [...gaps, WITHHELD],
    rules: trace.rules.map((outcome) => ruleRecord(outcome, privacy, masker)),
  };
}

function callRecord(call: ToolCall, privacy: Privacy, masker: Masker): ToolCall {
  const place = { part: 'args', tool: call.name } as const;
  const record = {
    ...call,
    args: privacy.value(call.args, place),
    result: privacy.result(call),
    error: call.error && privacy.error(call.error, masker, call),
  };
  if (call.status !== 'ok') record.name = redactText(call.name);
  if (call.requestedArgs !== undefined) record.requestedArgs = privacy.value(call.requestedArgs, place);
  if (call.rawArgs !== undefined) record.rawArgs = privacy.text(call.rawArgs, place);
  return record;
}

/** A reason quotes values where no redaction hook can find them. `tracespec check` works it out again from content. */
function ruleRecord(
  { rule, triggered, violations, undecided }: RuleOutcome,
  privacy: Privacy,
  masker: Masker,
): RuleOutcome {
  return {
    rule: redactText(rule),
    triggered,
    violations: violations.map(({ index }) => ({ index, reason: 'the session log leaves the reason out' })),
    ...(undecided !== undefined && { undecided: privacy.reason(undecided, masker) }),
  };
}
