import type { ReplyDraft, ReplyTarget } from '../format.ts';

export function writeReply(draft: ReplyDraft, request: ReplyTarget): object {
  const { id, model, text } = draft;
  const content = [...(text ? [{ type: 'text', text }] : []), ...callsOf(draft)];
  return { content, ...endingOf(draft, request), warnings: [], response: { id, modelId: model } };
}

export function writeStream(draft: ReplyDraft, request: ReplyTarget): object[] {
  const said = [
    { type: 'text-start', id: '0' },
    { type: 'text-delta', id: '0', delta: draft.text },
    { type: 'text-end', id: '0' },
  ];
  return [
    { type: 'stream-start', warnings: [] },
    { type: 'response-metadata', id: draft.id, modelId: draft.model },
    ...(draft.text ? said : []),
    ...callsOf(draft).flatMap((call) => [
      { type: 'tool-input-start', id: call.toolCallId, toolName: call.toolName },
      { type: 'tool-input-delta', id: call.toolCallId, delta: call.input },
      { type: 'tool-input-end', id: call.toolCallId },
      call,
    ]),
    { type: 'finish', ...endingOf(draft, request) },
  ];
}

export function writeError(status: number, message: string): unknown {
  const type =
    status >= 500 ? 'internal_server_error' : status === 429 ? 'rate_limit_exceeded' : 'invalid_request_error';
  return { error: { message, type } };
}

const callsOf = ({ toolCalls }: ReplyDraft): Record<'type' | 'toolCallId' | 'toolName' | 'input', string>[] =>
  toolCalls.map(({ id, name, argsText }) => ({ type: 'tool-call', toolCallId: id, toolName: name, input: argsText }));

/** Version 2, of AI SDK 5, has flat fields, and none for writes to the cache. */
function endingOf({ toolCalls, usage }: ReplyDraft, { version }: ReplyTarget): object {
  const reason = toolCalls.length > 0 ? 'tool-calls' : 'stop';
  const { inputTokens, outputTokens } = usage;
  const [cacheRead, cacheWrite] = [usage.cacheReadTokens ?? 0, usage.cacheWriteTokens ?? 0];
  const reasoning = usage.reasoningTokens ?? 0;
  if (version === '2') {
    const parts = { cachedInputTokens: cacheRead, reasoningTokens: reasoning };
    return {
      finishReason: reason,
      usage: { inputTokens, outputTokens, totalTokens: inputTokens + outputTokens, ...parts },
    };
  }
  return {
    finishReason: { unified: reason, raw: reason },
    usage: {
      inputTokens: { total: inputTokens, noCache: inputTokens - cacheRead - cacheWrite, cacheRead, cacheWrite },
      outputTokens: { total: outputTokens, text: outputTokens - reasoning, reasoning },
    },
  };
}
