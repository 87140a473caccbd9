import type { ReplyDraft } from '../format.ts';
import { CREATED, writeUsage } from '../openai.ts';
import { DONE } from '../framing/sse.ts';

export function writeReply(draft: ReplyDraft): unknown {
  const calls = draft.toolCalls.map(({ id, name, argsText }) => toolCall(id, name, argsText));
  const said = calls.length > 0 ? { content: draft.text || null, tool_calls: calls } : { content: draft.text };
  const message = { role: 'assistant', refusal: null, ...said };
  return { ...envelope(draft, 'chat.completion', { message, finish_reason: finishReason(draft) }), ...usageOf(draft) };
}

export function writeStream(draft: ReplyDraft): unknown[] {
  const chunk = (delta: object, reason: string | null = null): object =>
    envelope(draft, 'chat.completion.chunk', { delta, finish_reason: reason });
  return [
    chunk({ role: 'assistant', content: '' }),
    ...(draft.text ? [chunk({ content: draft.text })] : []),
    ...draft.toolCalls.flatMap(({ id, name, argsText }, index) => [
      chunk({ tool_calls: [{ index, ...toolCall(id, name, '') }] }),
      chunk({ tool_calls: [{ index, function: { arguments: argsText } }] }),
    ]),
    // Not in a chunk of its own: an agent that did not ask for usage may count on `choices[0]`.
    { ...chunk({}, finishReason(draft)), ...usageOf(draft) },
    DONE,
  ];
}

function envelope({ id, model }: ReplyDraft, object: string, choice: object): object {
  return { id, object, created: CREATED, model, choices: [{ index: 0, logprobs: null, ...choice }] };
}

const toolCall = (id: string, name: string, text: string): object => ({
  id,
  type: 'function',
  function: { name, arguments: text },
});

const finishReason = (draft: ReplyDraft): string => (draft.toolCalls.length > 0 ? 'tool_calls' : 'stop');

const usageOf = (draft: ReplyDraft): object => ({ usage: writeUsage(draft, 'prompt', 'completion') });
