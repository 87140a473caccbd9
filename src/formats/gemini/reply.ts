import type { PartialUsage } from '../../trace/events.ts';
import { emptyAssistant, errorText, modelReply } from '../content.ts';
import { type Fields, fieldsOf, listOf, numberOf, optionalList, sumOf, textOf, wrongShape } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { joinStreamedCalls } from './partial-args.ts';
import { addPart } from './parts.ts';

export const readReply = (body: unknown): ModelReply => readChunks([body], true);

export const readStream = (events: readonly unknown[]): ModelReply => readChunks(events, false);

function readChunks(given: readonly unknown[], isWhole: boolean): ModelReply {
  const chunks = given.map(fieldsOf);
  const latest = (key: string): unknown => chunks.findLast((chunk) => chunk[key])?.[key];
  if (chunks.length > 0 && !['candidates', 'promptFeedback', 'usageMetadata', 'error'].some(latest)) {
    throw wrongShape('the reply', 'an object with `candidates`', given[0]);
  }

  // Further candidates are alternatives to the first, not more of it.
  const candidates = chunks.map((chunk) =>
    fieldsOf(optionalList(chunk.candidates, '`candidates`').find((candidate) => !fieldsOf(candidate).index)),
  );
  const said = emptyAssistant();
  const parts = candidates.flatMap(({ content }) => optionalList(fieldsOf(content).parts, '`parts`').map(fieldsOf));
  for (const part of joinStreamedCalls(parts)) addPart(said, part);

  const last = candidates.findLastIndex((candidate) => candidate.finishReason);
  const finishReason = textOf(candidates[last]?.finishReason ?? fieldsOf(latest('promptFeedback')).blockReason);
  const error = errorText(latest('error'));
  const hasEnded = isWhole || finishReason !== null;
  // Earlier chunks carry provisional counts.
  const final = hasEnded ? chunks.slice(Math.max(last, 0)).map((chunk) => fieldsOf(chunk.usageMetadata)) : [];
  const usage = final.findLast((counts) => counts.promptTokenCount !== undefined);
  const model = textOf(latest('modelVersion'));
  return modelReply(said, {
    id: textOf(latest('responseId')),
    model,
    usage: usage ? readUsage(usage) : null,
    hasOtherCalls: chunks.some((chunk) => listOf(chunk.candidates).map(fieldsOf).some(isOtherCall)),
    billing: { serviceTier: textOf(usage?.serviceTier) ?? undefined, webSearches: billedSearches(candidates, model) },
    finishReason,
    error,
    state: hasEnded || error ? 'whole' : 'cut',
  });
}

/** A count of 0 is left out. Thoughts and the prompts of built-in tools are counted apart. */
function readUsage(counts: Fields): PartialUsage {
  return {
    inputTokens: sumOf([counts.promptTokenCount, counts.toolUsePromptTokenCount]),
    outputTokens: sumOf([counts.candidatesTokenCount, counts.thoughtsTokenCount]) ?? 0,
    cacheReadTokens: numberOf(counts.cachedContentTokenCount),
    cacheWriteTokens: numberOf(counts.cacheWriteTokenCount),
    reasoningTokens: numberOf(counts.thoughtsTokenCount),
  };
}

/** Up to Gemini 2.5 a grounded prompt is billed once; since then, each query is. */
function billedSearches(candidates: readonly Fields[], model: string | null): number {
  const queries = new Set(candidates.flatMap((each) => listOf(fieldsOf(each.groundingMetadata).webSearchQueries)));
  queries.delete('');
  return /gemini-[12]\./.test(model ?? '') ? Math.min(queries.size, 1) : queries.size;
}

function isOtherCall({ index, content }: Fields): boolean {
  return Boolean(index) && listOf(fieldsOf(content).parts).some((part) => fieldsOf(part).functionCall);
}
