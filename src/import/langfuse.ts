// Langfuse observations are spans by another name, so they are read as OpenInference spans.
import { parsedIfJson } from '../formats/content.ts';
import {
  assertList,
  assertText,
  type Fields,
  fieldsOf,
  numberOf,
  readEach,
  sumOf,
  textOf,
  wrongShape,
} from '../formats/fields.ts';
import { isList } from '../util/values.ts';
import type { SpreadSource } from './source.ts';
import { readRun } from './spans/index.ts';
import type { Span } from './spans/span.ts';
import { timeOf } from './time.ts';

const KINDS: Fields = { GENERATION: 'LLM', TOOL: 'TOOL', AGENT: 'AGENT', EMBEDDING: 'EMBEDDING' };

/** A trace with its observations, as the UI and the API export it, or observations one by one. */
export const langfuse: SpreadSource<Span> = {
  noun: 'a Langfuse trace or observation',
  noRuns: 'there are no observations',
  recognises: (record) => isList(observationsIn(record)) || isObservation(record),
  split(record) {
    const trace = fieldsOf(record.trace ?? (record.observations ? record : undefined));
    const { totalPages, cursor } = fieldsOf(record.meta);
    const isFromPage = Boolean(cursor) || (numberOf(totalPages) ?? 0) > 1;
    const pieces: [string, Span][] = [];
    readEach(assertList(observationsIn(record) ?? [record], '`observations`'), 'observation', (observation) => {
      const span = readObservation(observation, trace);
      pieces.push([span.traceId, { isFromPage, ...span }]);
    });
    return pieces;
  },
  // Exports are in no order, and one millisecond can hold several starts.
  read: (spans, context) =>
    readRun(
      spans.toSorted((a, b) => (a.end ?? 0) - (b.end ?? 0)),
      context,
    ),
};

const isObservation = (record: Fields): boolean => 'parentObservationId' in record && 'traceId' in record;

function observationsIn({ observations, trace, data }: Fields): unknown {
  const isPage = isList(data) && isObservation(fieldsOf(data[0]));
  return isPage ? data : (observations ?? fieldsOf(trace).observations);
}

function readObservation(observation: Fields, trace: Fields): Span {
  const start = timeOf(observation.startTime);
  if (start === undefined) throw wrongShape('`startTime`', 'a time', observation.startTime);
  // Values can be JSON text inside JSON text.
  const valueOf = (key: string): unknown => parsedIfJson(observation[key]);
  const original = fieldsOf(fieldsOf(valueOf('metadata')).attributes);
  return {
    traceId: assertText(observation.traceId ?? trace.id, '`traceId`'),
    id: assertText(observation.id, '`id`'),
    parentId: textOf(observation.parentObservationId),
    name: textOf(observation.name) ?? '',
    start,
    end: timeOf(observation.endTime) ?? null,
    error: observation.level === 'ERROR' ? (textOf(observation.statusMessage) ?? 'failed') : null,
    attributes: {
      ...Object.fromEntries(
        Object.entries(original).filter(([key]) => /^(gen_ai\.tool|ai\.toolCall|tool)\./.test(key)),
      ),
      'openinference.span.kind': original['ai.toolCall.name'] ? 'TOOL' : (KINDS[String(observation.type)] ?? 'CHAIN'),
      'input.value': valueOf('input'),
      'output.value': valueOf('output'),
      'llm.model_name': observation.model ?? observation.providedModelName,
      'llm.cost.total':
        fieldsOf(observation.costDetails).total ?? observation.totalCost ?? observation.calculatedTotalCost,
      'session.id': trace.sessionId ?? observation.sessionId,
      'user.id': trace.userId ?? observation.userId,
      ...tokensOf(fieldsOf(observation.usageDetails ?? observation.usage)),
    },
  };
}

/** Langfuse's buckets are meant not to overlap, but some integrations' do. The total shows which. */
function tokensOf(usage: Fields): Fields {
  const bucket = (pattern: RegExp): number | null =>
    sumOf(Object.keys(usage).flatMap((key) => (pattern.test(key) ? [usage[key]] : [])));
  const [input, output] = [numberOf(usage.input), numberOf(usage.output)];
  // The API gives zeros for what was not measured.
  if (!input && !output && !usage.total) return {};
  const overlaps = sumOf([input, output]) === usage.total;
  return {
    'llm.token_count.prompt': overlaps ? input : bucket(/input|^prompt|^cache/),
    'llm.token_count.completion': overlaps ? output : bucket(/output|^completion|^reasoning/),
    'llm.token_count.prompt_details.cache_read': bucket(/cache_read|cached/),
    'llm.token_count.prompt_details.cache_write': bucket(/cache_(creation|write)/),
    'llm.token_count.completion_details.reasoning': bucket(/reasoning/),
  };
}
