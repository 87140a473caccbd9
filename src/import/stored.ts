import { type Fields, wrongShape } from '../formats/fields.ts';
import { fromStored } from '../trace/stored.ts';
import { APPROVALS, TOOL_STATUSES, type Trace, TRACE_VERSION } from '../trace/trace.ts';
import { assertShallow, MAX_NESTING } from './nesting.ts';
import { amount, count, list, number, object, oneOf, optional, orNull, text } from './shape.ts';
import type { WholeSource } from './source.ts';

const error = orNull(object({ name: text, message: text }));
const usage = {
  inputTokens: amount,
  outputTokens: amount,
  cacheReadTokens: amount,
  cacheWriteTokens: amount,
  reasoningTokens: amount,
};
const placed = {
  turn: count,
  parentId: orNull(text),
  agent: orNull(text),
  startedAt: orNull(number),
  durationMs: orNull(number),
};

const findings = list(object({ index: count, reason: text, path: optional(list(count)) }));

const checkTrace = object({
  version: oneOf(TRACE_VERSION),
  id: text,
  source: oneOf('live', 'scripted', 'replayed', 'imported'),
  text: optional(orNull(text)),
  metadata: object({}),
  status: oneOf('completed', 'failed', 'aborted'),
  error,
  startedAt: orNull(number),
  messages: list(object({ role: oneOf('system', 'user', 'assistant'), text, turn: count, tick: count })),
  tools: list(object({ name: text, description: optional(text), origin: oneOf('declared', 'offered', 'observed') })),
  toolCalls: list(
    object({
      id: text,
      name: text,
      rawArgs: optional(text),
      error,
      status: oneOf(...TOOL_STATUSES),
      executed: orNull(oneOf(true, false)),
      approval: optional(oneOf(...APPROVALS)),
      fault: optional(text),
      denials: optional(list(object({ rule: text, reason: text }))),
      executedBy: oneOf('client', 'provider'),
      step: orNull(count),
      ...placed,
      requestedTick: count,
      finishedTick: orNull(count),
    }),
  ),
  modelCalls: list(
    object({
      model: orNull(text),
      provider: orNull(text),
      usage: orNull(object(usage)),
      costUsd: amount,
      minCostUsd: optional(amount),
      requestedModel: optional(text),
      finishReason: orNull(text),
      error,
      note: optional(text),
      text: optional(text),
      step: count,
      ...placed,
      tick: count,
    }),
  ),
  attempts: list(
    object({ model: orNull(text), provider: optional(text), status: orNull(number), message: text, tick: count }),
  ),
  handoffs: list(object({ from: orNull(text), to: text, tick: count })),
  metrics: object({ ...usage, costUsd: amount, durationMs: orNull(number), steps: orNull(count) }),
  gaps: list(object({ missing: oneOf('calls', 'usage', 'content'), reason: text })),
  workspace: optional(
    object({
      path: text,
      changes: list(object({ path: text, change: oneOf('added', 'modified', 'deleted'), diff: text })),
    }),
  ),
  rules: list(
    object({
      rule: text,
      triggered: count,
      violations: findings,
      prevented: optional(findings),
      undecided: optional(text),
    }),
  ),
});

/** tracespec's own form. Any two of its marks will do, so that a damaged trace is not taken for another format. */
export const stored: WholeSource = {
  recognises: (record) =>
    ['toolCalls', 'modelCalls', 'gaps', 'attempts'].filter((key) => key in record).length +
      Number(typeof record.version === 'number') >=
    2,
  read: (record) => [readStored(record)],
};

/** A trace from its JSON data. Throws an `Error` that names the first wrong field. */
export function readStored(record: Fields): Trace {
  if (Object.hasOwn(record, 'toJSON') && typeof record.toJSON === 'function') return record as unknown as Trace;
  if (typeof record.version === 'number' && record.version > TRACE_VERSION) {
    const versions = `version ${record.version}, and this tracespec reads up to version ${TRACE_VERSION}`;
    throw new Error(`the trace is stored in ${versions}. Upgrade tracespec`);
  }
  const fault = checkTrace(record);
  if (fault) throw wrongShape(`the trace's \`${fault.path.slice(1)}\``, fault.expected, fault.value);
  const { rules, toolCalls } = record as unknown as Trace;
  const found = rules.flatMap(({ violations, prevented = [] }) => [...violations, ...prevented]);
  if (found.some(({ index, path = [] }) => [index, ...path].some((place) => place >= toolCalls.length))) {
    throw new Error("the trace's `rules` refer to a call that it does not have");
  }
  assertShallow(record, MAX_NESTING + 3);
  try {
    return fromStored(record as unknown as Trace);
  } catch (cause) {
    throw new Error('the trace has a `$tracespec` value that does not fit its kind', { cause });
  }
}
