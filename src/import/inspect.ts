// Inspect's evaluation logs. Each sample is a run.
import { type Fields, fieldsOf, listOf, numberOf, readEach, textOf } from '../formats/fields.ts';
import { anthropic, type ModelReply, openaiChat, openaiResponses } from '../formats/index.ts';
import type { TraceEvent } from '../trace/events.ts';
import type { Trace } from '../trace/trace.ts';
import { isList, isRecord, mapValues } from '../util/values.ts';
import { buildTrace } from './build.ts';
import { readAssistant, readInspect, readResult } from './messages/inspect.ts';
import { conversationEvents, type Turn } from './messages/turn.ts';
import { assertShallow } from './nesting.ts';
import type { Context, WholeSource } from './source.ts';
import { timeOf } from './time.ts';
import { readTools } from './tool-definitions.ts';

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
  const resolve = (value: unknown): Fields => fieldsOf(withAttachments(value, fieldsOf(sample.attachments)));
  const all = listOf(sample.events ?? fieldsOf(sample.transcript).events).map(fieldsOf);
  // A model that grades the sample is not the agent.
  const scoring = all.findIndex(({ type }) => type === 'scorer' || type === 'scorers');
  const events = flatten(scoring < 0 ? all : all.slice(0, scoring));
  const requests = events.filter(({ event, error }) => event === 'model' && !error);

  const turns = readTurns(listOf(sample.messages).map(resolve), requests, events, resolve);
  const conversation = conversationEvents(turns);
  const scores = mapValues(fieldsOf(sample.scores), (score) => fieldsOf(score).value);
  const [seconds, error] = [numberOf(sample.total_time), textOf(fieldsOf(sample.error).message)];
  const start: TraceEvent = {
    type: 'run-start',
    id: `${String(sample.id)}/${String(sample.epoch)}`,
    metadata: { taskId: sample.id, trial: sample.epoch, scores },
    at: timeOf(events[0]?.timestamp),
  };
  const tools: TraceEvent = {
    type: 'tools',
    tools: requests.flatMap((each) => readTools(resolve({ all: each.tools }).all)),
  };
  const end: TraceEvent = {
    type: 'run-end',
    error,
    status: sample.limit ? 'aborted' : undefined,
    durationMs: seconds === null ? undefined : seconds * 1000,
  };
  return buildTrace([start, tools, ...conversation, end], context);
}

/** Older logs keep what happened inside a tool or a subtask under its event. */
const flatten = (events: readonly Fields[]): Fields[] =>
  events.flatMap((event) => [event, ...flatten(listOf(event.events).map(fieldsOf))]);

/** A log keeps long text once, and refers to it. */
function withAttachments(value: unknown, attachments: Fields): unknown {
  if (typeof value === 'string')
    return value.startsWith('attachment://') ? (attachments[value.slice(13)] ?? value) : value;
  if (isList(value)) return value.map((item) => withAttachments(item, attachments));
  return isRecord(value) ? mapValues(value, (field) => withAttachments(field, attachments)) : value;
}

/** The final messages, with the replies that they lack: a sub-agent's, or those that a compaction removed. */
function readTurns(
  messages: Fields[],
  requests: Fields[],
  events: Fields[],
  resolve: (value: unknown) => Fields,
): Turn[] {
  const kept = readInspect(messages);
  const keyOf = ({ id, tool_calls, content }: Fields): unknown =>
    id ?? JSON.stringify([content, fieldsOf(listOf(tool_calls)[0]).id]);
  const toolEvents = new Map(events.filter(({ event }) => event === 'tool').map((event) => [event.id, event]));
  const turns: Turn[] = [];
  let next = 0;
  for (const request of requests) {
    const message = resolve(fieldsOf(listOf(fieldsOf(request.output).choices)[0]).message);
    const key = keyOf(message);
    const at = messages.findIndex((each, index) => index >= next && each.role === 'assistant' && keyOf(each) === key);
    // A reply that was left out comes after the opening messages, and before anything that the user said later.
    const end = at >= 0 ? at : next > 0 ? next : messages.findLastIndex(({ source }) => source === 'input') + 1;
    turns.push(...kept.slice(next, end));
    next = at >= 0 ? at + 1 : end;
    const said = readAssistant(message);
    turns.push({ ...said, text: at >= 0 ? said.text : '', facts: factsOf(request) });
    for (const { id } of at >= 0 ? [] : said.toolCalls) {
      const { function: name, result, error } = resolve({ ...toolEvents.get(id), events: null });
      if (name) turns.push(readResult(id, name, result, error));
    }
  }
  return [...turns, ...kept.slice(next)];
}

function factsOf(request: Fields): Partial<ModelReply> {
  const output = fieldsOf(request.output);
  const usage = fieldsOf(output.usage);
  const [input, generated] = [numberOf(usage.input_tokens), numberOf(usage.output_tokens)];
  const [cacheReadTokens, cacheWriteTokens] = [
    numberOf(usage.input_tokens_cache_read),
    numberOf(usage.input_tokens_cache_write),
  ];
  const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
  // Whether `input_tokens` includes the cache depends on the provider and on Inspect's version. The total shows it.
  const isApart = (input ?? 0) + (generated ?? 0) + cached <= (numberOf(usage.total_tokens) ?? 0);
  const inputTokens = input === null ? null : input + (isApart ? cached : 0);
  const outputTokens =
    generated === null ? null : Math.max(generated, (numberOf(usage.total_tokens) ?? 0) - (inputTokens ?? 0));
  return {
    model: textOf(output.model ?? request.model),
    finishReason: textOf(fieldsOf(listOf(output.choices)[0]).stop_reason),
    usage: {
      inputTokens,
      outputTokens,
      cacheReadTokens,
      cacheWriteTokens,
      reasoningTokens: numberOf(usage.reasoning_tokens),
    },
    costUsd: numberOf(usage.total_cost),
    billing: {
      ...billingIn(fieldsOf(fieldsOf(request.call).response)),
      requestedModel: textOf(request.model) ?? undefined,
      pricedAt: timeOf(request.timestamp),
    },
  };
}

/** The provider's own reply, where it was logged, shows tiers, modalities and fees. */
function billingIn(body: Fields): ModelReply['billing'] {
  const format = isList(body.choices)
    ? openaiChat
    : isList(body.output)
      ? openaiResponses
      : isList(body.content) && anthropic;
  return format ? format.readReply(body).billing : {};
}
