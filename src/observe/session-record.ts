import { toJsonSchema } from '../trace/schema.ts';
import { scrub, scrubText } from '../trace/secrets.ts';
import { snapshot } from '../trace/snapshot.ts';
import { encode } from '../trace/stored.ts';
import type { Gap, RuleOutcome, ToolCall, Trace } from '../trace/trace.ts';
import { mapValues } from '../trace/values.ts';
import type { Privacy } from './privacy.ts';

/** Metadata that says which run this is. The caller's own keys count as content. */
const LABELS = new Set(['sessionId', 'userId', 'agentType', 'trial']);

const WITHHELD: Gap = {
  missing: 'content',
  reason: "the session log does not hold the messages as they were. Give sessionSink `content: 'full'`.",
};

const NO_REASON = 'the session log leaves the reason out';

/** A trace in its stored form, with as much of its content as `privacy` allows. */
export function sessionRecord(trace: Trace, privacy: Privacy): Trace {
  const messages = trace.messages.map((message) => ({
    ...message,
    text: privacy.text(message.text, { part: 'message' }),
  }));
  const isWhole = messages.every(({ text }, index) => text === trace.messages[index]!.text);
  const gaps = trace.gaps.map((gap) => privacy.gap(gap));

  // Each field is named, so that one added to `Trace` cannot reach the log unseen.
  return {
    version: trace.version,
    id: trace.id,
    source: trace.source,
    input: privacy.value(trace.input, { part: 'input' }),
    output: privacy.value(snapshot(trace.output), { part: 'output' }),
    metadata: mapValues(trace.metadata, (value, key) =>
      LABELS.has(key) ? encode(value) : privacy.value(value, { part: 'metadata', key }),
    ),
    status: trace.status,
    error: privacy.runError(trace),
    startedAt: trace.startedAt,
    messages,
    // Descriptions and schemas can be written for the one user, with their accounts as an enum.
    tools: trace.tools.map((tool) =>
      privacy.content === 'full'
        ? (scrub({ ...tool, inputSchema: toJsonSchema(tool.inputSchema) }) as typeof tool)
        : { name: tool.name, origin: tool.origin },
    ),
    toolCalls: trace.toolCalls.map((call) => callRecord(call, privacy)),
    modelCalls: trace.modelCalls.map((call) =>
      call.error || call.note
        ? { ...call, error: call.error && privacy.error(call.error), note: call.note && privacy.errorText(call.note) }
        : call,
    ),
    attempts: trace.attempts.map((attempt) => ({
      ...attempt,
      message: privacy.errorText(attempt.message),
    })),
    handoffs: trace.handoffs,
    metrics: trace.metrics,
    gaps: isWhole ? gaps : [...gaps, WITHHELD],
    rules: trace.rules.map(ruleRecord),
  };
}

function callRecord(call: ToolCall, privacy: Privacy): ToolCall {
  const place = { part: 'args', tool: call.name } as const;
  const record = {
    ...call,
    args: privacy.value(call.args, place),
    result: privacy.result(call),
    error: call.error && privacy.error(call.error, call),
  };
  if (call.status !== 'ok') record.name = scrubText(call.name);
  if (call.requestedArgs !== undefined) record.requestedArgs = privacy.value(call.requestedArgs, place);
  if (call.rawArgs !== undefined) record.rawArgs = privacy.text(call.rawArgs, place);
  return record;
}

/** A reason quotes values where no redaction hook can find them. `tracespec check` works it out again from content. */
function ruleRecord({ rule, triggered, violations, undecided }: RuleOutcome): RuleOutcome {
  return {
    rule: scrubText(rule),
    triggered,
    violations: violations.map(({ index }) => ({ index, reason: NO_REASON })),
    ...(undecided !== undefined && { undecided: NO_REASON }),
  };
}
