// Inspect's evaluation logs. Each sample is a run.
import { type Fields, fieldsOf, listOf, numberOf, readEach, sumOf, textOf } from '../../formats/fields.ts';
import type { TraceEvent } from '../../trace/events.ts';
import type { Trace } from '../../trace/trace.ts';
import { isList, isRecord, mapValues, unknown } from '../../util/values.ts';
import { buildTrace } from '../build.ts';
import { conversationEvents } from '../messages/turn.ts';
import { assertShallow } from '../nesting.ts';
import type { Context, WholeSource } from '../source.ts';
import { timeOf } from '../time.ts';
import { readTools } from '../tool-definitions.ts';
import { readLog } from './log.ts';

const isSample = (record: Fields): boolean => 'epoch' in record && 'target' in record && isList(record.messages);

export const inspect: WholeSource = {
  recognises: (record) => isSample(record) || (isRecord(record.eval) && 'task' in record.eval && 'version' in record),
  read(record, context) {
    const samples = isSample(record) ? [record] : listOf(record.samples);
    if (samples.length === 0) throw new Error('this Inspect log holds no samples');
    const traces: Trace[] = [];
    readEach(samples, 'sample', (sample) => traces.push(readSample(sample, context)));
    return traces;
  },
};

function readSample(sample: Fields, context: Context): Trace {
  assertShallow(sample.messages);
  // The oldest logs have both in a transcript.
  const { events: given = sample.events, content: attachments = sample.attachments } = fieldsOf(sample.transcript);
  const resolve = (value: unknown): Fields => fieldsOf(withAttachments(value, fieldsOf(attachments)));
  const all = flatten(listOf(given));
  // Each request repeats the history, which the messages have already.
  const events = withoutScoring(all)
    .filter(({ event }) => event === 'model' || event === 'tool' || event === 'approval')
    .map((event) => resolve({ ...event, input: null, events: null, call: { ...fieldsOf(event.call), request: null } }));

  const scores = mapValues(fieldsOf(sample.scores), (score) => fieldsOf(score).value);
  const [seconds, error] = [numberOf(sample.total_time), textOf(fieldsOf(sample.error).message)];
  const start: TraceEvent = {
    type: 'run-start',
    id: `${String(sample.id)}/${String(sample.epoch)}`,
    metadata: { taskId: sample.id, trial: sample.epoch, scores },
    at: timeOf(all[0]?.timestamp),
  };
  const tools: TraceEvent = { type: 'tools', tools: events.flatMap((event) => readTools(event.tools)) };
  const conversation = conversationEvents(readLog(listOf(sample.messages).map(resolve), events));
  const end: TraceEvent = {
    type: 'run-end',
    // An agent's answer may be what it gave to its `submit` tool.
    output: textOf(fieldsOf(sample.output).completion) || undefined,
    error,
    status: sample.limit ? 'aborted' : undefined,
    durationMs: seconds === null ? undefined : seconds * 1000,
  };
  return buildTrace([start, tools, ...conversation, ...unloggedUsage(sample, all), end], context);
}

/** Older logs keep what happened inside a tool or a subtask under its event. */
const flatten = (events: readonly unknown[]): Fields[] =>
  events.map(fieldsOf).flatMap((event) => [event, ...flatten(listOf(event.events))]);

/** A model that grades the sample is not the agent. An agent may be graded, and then try again. */
function withoutScoring(events: readonly Fields[]): Fields[] {
  let begin: Fields | undefined;
  return events.filter((each) => {
    const isScorer = each.type === 'scorer' || each.type === 'scorers';
    if (!begin) begin = isScorer ? each : undefined;
    else if (begin.event === 'step' ? isScorer : each.event === 'span_end' && each.id === begin.id) begin = undefined;
    return !begin;
  });
}

function unloggedUsage(sample: Fields, events: readonly Fields[]): TraceEvent[] {
  const tokensIn = (usages: unknown[]): number => sumOf(usages.map((usage) => fieldsOf(usage).total_tokens)) ?? 0;
  const logged = tokensIn(events.map(({ output }) => fieldsOf(output).usage));
  if (tokensIn(Object.values(fieldsOf(sample.model_usage))) <= logged) return [];
  return [{ type: 'gap', missing: 'usage', reason: 'the sample used more tokens than its events show.' }];
}

/** A log keeps long text once, and refers to it by its hash. */
function withAttachments(value: unknown, attachments: Fields): unknown {
  if (isList(value)) return value.map((item) => withAttachments(item, attachments));
  if (isRecord(value)) return mapValues(value, (field) => withAttachments(field, attachments));
  const [, key] = /^(?:attachment|tc):\/\/([\da-f]+)$/.exec(textOf(value) ?? '') ?? [];
  return key === undefined ? value : (attachments[key] ?? unknown('the log lacks this attachment'));
}
