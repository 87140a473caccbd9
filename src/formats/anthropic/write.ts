import { argsValue } from '../content.ts';
import type { ReplyDraft } from '../format.ts';

const ERROR_TYPES: Readonly<Record<number, string>> = {
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

export function writeReply(draft: ReplyDraft): object {
  return {
    id: draft.id,
    type: 'message',
    role: 'assistant',
    model: draft.model,
    content: blocksOf(draft).map(({ whole }) => whole),
    ...stopOf(draft),
    usage: usageOf(draft),
  };
}

export function writeStream(draft: ReplyDraft): object[] {
  const usage = usageOf(draft);
  const message = { ...writeReply(draft), content: [], stop_reason: null, usage: { ...usage, output_tokens: 0 } };
  return [
    { type: 'message_start', message },
    ...blocksOf(draft).flatMap(({ begun, delta }, index) => [
      { type: 'content_block_start', index, content_block: begun },
      { type: 'content_block_delta', index, delta },
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: stopOf(draft), usage },
    { type: 'message_stop' },
  ];
}

export function writeError(status: number, message: string): unknown {
  const type = ERROR_TYPES[status] ?? (status >= 500 ? 'api_error' : 'invalid_request_error');
  return { type: 'error', error: { type, message } };
}

function blocksOf({ text, toolCalls }: ReplyDraft): { whole: object; begun: object; delta: object }[] {
  const calls = toolCalls.map(({ id, name, argsText }) => ({
    whole: { type: 'tool_use', id, name, input: argsValue(argsText) },
    begun: { type: 'tool_use', id, name, input: {} },
    delta: { type: 'input_json_delta', partial_json: argsText },
  }));
  const said = {
    whole: { type: 'text', text },
    begun: { type: 'text', text: '' },
    delta: { type: 'text_delta', text },
  };
  return text || calls.length === 0 ? [said, ...calls] : calls;
}

function stopOf({ toolCalls }: ReplyDraft): object {
  return { stop_reason: toolCalls.length > 0 ? 'tool_use' : 'end_turn', stop_sequence: null };
}

function usageOf({ usage }: ReplyDraft): object {
  const [read, written] = [usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  return {
    input_tokens: Math.max(0, usage.inputTokens - read - written),
    cache_read_input_tokens: read,
    cache_creation_input_tokens: written,
    output_tokens: usage.outputTokens,
    output_tokens_details: { thinking_tokens: usage.reasoningTokens ?? 0 },
  };
}
