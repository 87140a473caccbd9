import type { FrameworkReply } from '../api/index.ts';

export interface Message {
  type?: string;
  name?: string;
  content?: unknown;
  text?: string;
  status?: string;
  tool_call_id?: string;
  additional_kwargs?: { lc_source?: string };
  tool_calls?: { id?: string; name: string; args: unknown }[];
  invalid_tool_calls?: { id?: string; name?: string; args?: string }[];
  response_metadata?: { model_name?: string; model?: string; finish_reason?: string };
  usage_metadata?: {
    input_tokens?: number;
    output_tokens?: number;
    input_token_details?: { cache_read?: number; cache_creation?: number };
    output_token_details?: { reasoning?: number };
  };
}

export interface Generation {
  text: string;
  message?: Message;
}

/** Usage comes from the message, since `llmOutput` may hold an estimate. */
export function replyOf({ text, message = {} }: Generation, model?: string, provider?: string): FrameworkReply {
  const { tool_calls: calls = [], invalid_tool_calls: invalid = [], usage_metadata: usage } = message;
  const about = message.response_metadata;
  return {
    text: message.text ?? text,
    provider,
    model: about?.model_name ?? about?.model ?? model,
    finishReason: about?.finish_reason,
    toolCalls: [
      ...calls.map(({ id, name, args }) => ({ id, name, args })),
      ...invalid.map(({ id, name = '', args = '' }) => ({ id, name, rawArgs: args })),
    ],
    usage: usage && {
      inputTokens: usage.input_tokens,
      outputTokens: usage.output_tokens,
      cacheReadTokens: usage.input_token_details?.cache_read,
      cacheWriteTokens: usage.input_token_details?.cache_creation,
      reasoningTokens: usage.output_token_details?.reasoning,
    },
  };
}
