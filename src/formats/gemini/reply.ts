import type { PartialUsage } from '../../trace/events.ts';
import { emptyAssistant, errorText, modelReply } from '../content.ts';
import { type Fields, fieldsOf, listOf, numberOf, optionalList, sumOf, textOf, wrongShape } from '../fields.ts';
import type { ModelReply } from '../format.ts';
import { filledKeys, knownFinishReasons, knownKinds, knownUsage } from '../known.ts';
import { addGrounding } from './grounding.ts';
import { joinStreamedCalls } from './partial-args.ts';
import { addPart } from './parts.ts';

export const PART_FIELDS = knownKinds('part', {
  read: 'text thought functionCall toolCall toolResponse executableCode codeExecutionResult',
  harmless: `thoughtSignature inlineData fileData functionResponse audioTranscription mediaResolution mediaProcessing
    partMetadata videoMetadata speechMetadata documentMetadata spreadsheetMetadata audioMetadata imageMetadata`,
});

export const CANDIDATE_FIELDS = knownKinds('candidate field', {
  read: 'content index finishReason groundingMetadata urlContextMetadata',
  harmless: 'finishMessage citationMetadata tokenCount avgLogprobs logprobsResult safetyRatings continuationToken',
});

export const FINISH_REASONS = knownFinishReasons({
  droppedCall: 'MALFORMED_FUNCTION_CALL UNEXPECTED_TOOL_CALL TOO_MANY_TOOL_CALLS MALFORMED_RESPONSE',
  harmless: `FINISH_REASON_UNSPECIFIED STOP MAX_TOKENS SAFETY RECITATION LANGUAGE OTHER BLOCKLIST PROHIBITED_CONTENT SPII
    IMAGE_SAFETY IMAGE_PROHIBITED_CONTENT IMAGE_OTHER NO_IMAGE IMAGE_RECITATION MISSING_THOUGHT_SIGNATURE ESCALATION
    PUP_LIMITED_DISABLED CONTINUATION MODEL_ARMOR`,
});

export const USAGE = knownUsage({
  read: `promptTokenCount candidatesTokenCount thoughtsTokenCount toolUsePromptTokenCount cachedContentTokenCount
    cacheWriteTokenCount promptTokensDetails candidatesTokensDetails toolUsePromptTokensDetails cacheTokensDetails
    serviceTier trafficType`,
  harmless: 'totalTokenCount initialPromptTokenCount',
});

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
  const { units, unpriced = [] } = addGrounding(said, candidates, model);
  const tiers = [usage?.serviceTier, usage?.trafficType].flatMap((tier) => textOf(tier) ?? []);
  return modelReply(said, {
    id: textOf(latest('responseId')),
    model,
    usage: usage ? readUsage(usage) : null,
    hasOtherCalls: chunks.some((chunk) => listOf(chunk.candidates).map(fieldsOf).some(isOtherCall)),
    billing: {
      serviceTier: tiers.find((tier) => !/^(standard|unspecified)$/.test(tier)) ?? tiers[0],
      reported: { provider: 'google', body: { usageMetadata: { ...usage, promptTokenCount: 0 } } },
      units,
      unpriced: [...unpriced, ...USAGE.unpriced(usage)],
    },
    unread: [
      ...PART_FIELDS.unread(parts.flatMap(filledKeys)),
      ...CANDIDATE_FIELDS.unread(candidates.flatMap(filledKeys)),
    ],
    gaps: FINISH_REASONS.gaps(textOf(candidates[last]?.finishReason), said.toolCalls),
    finishReason,
    error,
    state: hasEnded || error ? 'whole' : 'cut',
  });
}

/** A count of 0 is left out. Thoughts and the prompts of built-in tools are counted apart. */
export function readUsage(counts: Fields): PartialUsage {
  return {
    inputTokens: sumOf([counts.promptTokenCount, counts.toolUsePromptTokenCount]),
    outputTokens: sumOf([counts.candidatesTokenCount, counts.thoughtsTokenCount]) ?? 0,
    cacheReadTokens: numberOf(counts.cachedContentTokenCount),
    cacheWriteTokens: numberOf(counts.cacheWriteTokenCount),
    reasoningTokens: numberOf(counts.thoughtsTokenCount),
  };
}

function isOtherCall({ index, content }: Fields): boolean {
  return Boolean(index) && listOf(fieldsOf(content).parts).some((part) => fieldsOf(part).functionCall);
}
