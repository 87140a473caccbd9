// What Chat Completions and Responses have in common.
import type { Billing } from '../trace/events.ts';
import { type Fields, fieldsOf, listOf, numberOf, textOf } from './fields.ts';
import type { ModelReply, ModelRequest, OfferedTool, ReplyDraft } from './format.ts';
import { knownUsage } from './known.ts';
import { requiredTools } from './tool-choice.ts';

const XAI_TICKS_PER_USD = 1e10;

const underBoth = (names: string): string =>
  `${names} ${names.replaceAll('prompt_', 'input_').replaceAll('completion_', 'output_')}`;

export const USAGE = knownUsage({
  read: underBoth(`prompt_tokens completion_tokens total_tokens reasoning_tokens cached_tokens num_cached_tokens
    prompt_cache_hit_tokens cache_creation_input_tokens cache_read_input_tokens cost cost_details cost_in_usd_ticks
    estimated_cost    prompt_tokens_details.cached_tokens prompt_tokens_details.cache_write_tokens prompt_tokens_details.audio_tokens
    completion_tokens_details.reasoning_tokens completion_tokens_details.audio_tokens
    completion_tokens_details.image_tokens`),
  // Parts of the counts above that cost what the rest does, and the timings of Groq and of local servers.
  harmless: underBoth(`prompt_tokens_details.text_tokens prompt_tokens_details.image_tokens prompt_cache_miss_tokens
    prompt_tokens_details.cache_creation_tokens prompt_tokens_details.cache_write_tokens_details.ttl_30m_tokens
    completion_tokens_details.text_tokens completion_tokens_details.accepted_prediction_tokens
    completion_tokens_details.rejected_prediction_tokens context_details
    queue_time prompt_time completion_time total_time time_to_first_token latency_checkpoint`),
});

/** The unit in which a hosted tool is billed, by the name of its calls. Others cost only their tokens. */
const HOSTED_UNITS: readonly [name: RegExp, unit: string][] = [
  [/^(web_|browser[._])?search$/, 'web_searches'],
  [/^file_search$/, 'storage_searches'],
  [/^x_search$/, 'social_searches'],
  [/^(code_interpreter|shell|python)$/, 'code_executions'],
  [/^image_generation$/, 'image_generations'],
];

/** How often each unit is billed, from the names of the calls that a provider ran. */
export function hostedUnits(names: readonly string[]): Record<string, number> {
  const units: Record<string, number> = {};
  for (const name of names) {
    const unit = HOSTED_UNITS.find(([pattern]) => pattern.test(name))?.[1];
    if (unit) units[unit] = (units[unit] ?? 0) + 1;
  }
  return units;
}

/** What the price of a reply in either API depends on. `hosted` names each billed call that the provider ran. */
export function readBilling(reply: Fields, hosted: readonly string[]): Billing {
  const usage = fieldsOf(reply.usage);
  const units = hostedUnits(hosted);
  // In the chat form, for which genai-prices reads the most, whichever API's names the provider used.
  const counts = {
    prompt_tokens: 0,
    completion_tokens: 0,
    prompt_tokens_details: usage.prompt_tokens_details ?? usage.input_tokens_details,
    completion_tokens_details: usage.completion_tokens_details ?? usage.output_tokens_details,
  };
  const images = numberOf(fieldsOf(counts.completion_tokens_details).image_tokens);
  return {
    serviceTier: textOf(reply.service_tier ?? usage.service_tier) ?? undefined,
    reported: { provider: 'openai', flavor: 'chat', body: { usage: counts } },
    units: images ? { ...units, output_image_tokens: images } : units,
    unpriced: USAGE.unpriced(usage),
  };
}

/** Tokens and reported cost, under the names of either API or of a compatible provider. */
export function readSpend(given: unknown): Pick<ModelReply, 'usage' | 'costUsd'> {
  const usage = fieldsOf(given);
  const input = numberOf(usage.prompt_tokens ?? usage.input_tokens);
  const output = numberOf(usage.completion_tokens ?? usage.output_tokens);
  const costUsd = reportedCost(usage);
  if (input === null && output === null) return { usage: null, costUsd };

  const ofInput = fieldsOf(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const ofOutput = fieldsOf(usage.completion_tokens_details ?? usage.output_tokens_details);
  const total = numberOf(usage.total_tokens);
  const cached = ofInput.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.num_cached_tokens;
  const tokens = {
    inputTokens: input,
    // xAI and Gemini leave reasoning out of the output count, but not out of the total.
    outputTokens: input === null || total === null ? output : Math.max(output ?? 0, total - input),
    cacheReadTokens: numberOf(cached ?? usage.cached_tokens ?? usage.cache_read_input_tokens),
    cacheWriteTokens: numberOf(ofInput.cache_write_tokens ?? usage.cache_creation_input_tokens),
    reasoningTokens: numberOf(ofOutput.reasoning_tokens ?? usage.reasoning_tokens),
    totalTokens: total,
  };
  return { usage: tokens, costUsd };
}

/** Reads `tool_choice`, or the older `function_call`. Mistral says "any" for "required". */
export function readToolChoice(choice: unknown, tools: readonly OfferedTool[]): ModelRequest['requiredTools'] {
  const nameOf = (given: unknown): unknown => fieldsOf(fieldsOf(given).function ?? given).name;
  const allowed = fieldsOf(fieldsOf(choice).allowed_tools ?? choice);
  const mode = allowed.mode ?? choice;
  const demandsCall = mode === 'required' || mode === 'any' || nameOf(choice) !== undefined;
  return requiredTools(tools, demandsCall, nameOf(choice), ...listOf(allowed.tools).map(nameOf));
}

function reportedCost(usage: Fields): number | null {
  const ticks = numberOf(usage.cost_in_usd_ticks);
  if (ticks !== null) return ticks / XAI_TICKS_PER_USD;
  const cost = numberOf(usage.cost) ?? numberOf(fieldsOf(usage.cost).total_cost ?? usage.estimated_cost);
  if (usage.is_byok !== true) return cost;
  // With the caller's own key, OpenRouter's figure is only its fee.
  const upstream = numberOf(fieldsOf(usage.cost_details).upstream_inference_cost);
  return upstream === null ? null : (cost ?? 0) + upstream;
}

export function writeUsage({ usage }: ReplyDraft, input: 'prompt' | 'input', output: 'completion' | 'output'): object {
  return {
    [`${input}_tokens`]: usage.inputTokens,
    [`${output}_tokens`]: usage.outputTokens,
    total_tokens: usage.inputTokens + usage.outputTokens,
    [`${input}_tokens_details`]: {
      cached_tokens: usage.cacheReadTokens ?? 0,
      cache_write_tokens: usage.cacheWriteTokens ?? 0,
    },
    [`${output}_tokens_details`]: { reasoning_tokens: usage.reasoningTokens ?? 0 },
  };
}

export function writeError(status: number, message: string): unknown {
  const type = status >= 500 ? 'server_error' : status === 429 ? 'rate_limit_error' : 'invalid_request_error';
  return { error: { message, type, param: null, code: status === 429 ? 'rate_limit_exceeded' : null } };
}

/** A fixed time, so that a scripted run is the same each time. Clients take 0 for "absent". */
export const CREATED = 1;
