import { argsValue } from '../content.ts';
import type { ReplyDraft } from '../format.ts';

const STATUS_NAMES: Readonly<Record<number, string>> = {
  401: 'UNAUTHENTICATED',
  403: 'PERMISSION_DENIED',
  404: 'NOT_FOUND',
  429: 'RESOURCE_EXHAUSTED',
  503: 'UNAVAILABLE',
  504: 'DEADLINE_EXCEEDED',
};

export function writeReply({ id, model, text, toolCalls, usage }: ReplyDraft): unknown {
  const calls = toolCalls.map((call) => ({
    functionCall: { id: call.id, name: call.name, args: argsValue(call.argsText) },
  }));
  const parts = text || calls.length === 0 ? [{ text }, ...calls] : calls;
  return {
    candidates: [{ index: 0, content: { role: 'model', parts }, finishReason: 'STOP' }],
    usageMetadata: writeUsage(usage),
    modelVersion: model,
    responseId: id,
  };
}

export function writeError(code: number, message: string): unknown {
  return { error: { code, message, status: STATUS_NAMES[code] ?? (code >= 500 ? 'INTERNAL' : 'INVALID_ARGUMENT') } };
}

function writeUsage(usage: ReplyDraft['usage']): object {
  const [input, output, thoughts] = [usage.inputTokens, usage.outputTokens, usage.reasoningTokens ?? 0];
  return {
    promptTokenCount: input,
    candidatesTokenCount: Math.max(0, output - thoughts),
    thoughtsTokenCount: thoughts,
    cachedContentTokenCount: usage.cacheReadTokens ?? 0,
    // Gemini has no such count. It is here so that a scripted one reads back.
    ...(usage.cacheWriteTokens && { cacheWriteTokenCount: usage.cacheWriteTokens }),
    totalTokenCount: input + output,
  };
}
