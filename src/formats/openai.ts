// What Chat Completions and Responses have in common.
import { type Fields, fieldsOf, listOf, numberOf } from './fields.ts';
import type { ModelReply, ModelRequest, OfferedTool, ReplyDraft } from './format.ts';
import { requiredTools } from './tool-choice.ts';

const XAI_TICKS_PER_USD = 1e10;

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
    cacheReadTokens: numberOf(cached ?? usage.cached_tokens),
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
  const cost = numberOf(usage.cost) ?? numberOf(fieldsOf(usage.cost).total_cost);
  if (!cost || usage.is_byok !== true) return cost;
  // With the caller's own key, OpenRouter's figure is only its fee.
  const upstream = numberOf(fieldsOf(usage.cost_details).upstream_inference_cost);
  return upstream === null ? null : cost + upstream;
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
