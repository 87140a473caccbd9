import type { ReplyDraft } from '../format.ts';

export function writeReply(draft: ReplyDraft): object {
  const { id, text, toolCalls } = draft;
  const message = {
    role: 'assistant',
    ...((text || toolCalls.length === 0) && { content: [{ type: 'text', text }] }),
    ...(toolCalls.length > 0 && { tool_calls: toolCalls.map((call) => callOf(call, call.argsText)) }),
  };
  return { id, message, ...endingOf(draft) };
}

export function writeStream(draft: ReplyDraft): unknown[] {
  const event = (type: string, index: number, message?: object): object => ({
    type,
    index,
    delta: message && { message },
  });
  const said = [
    event('content-start', 0, { content: { type: 'text', text: '' } }),
    event('content-delta', 0, { content: { text: draft.text } }),
    event('content-end', 0),
  ];
  return [
    { type: 'message-start', id: draft.id, delta: { message: { role: 'assistant' } } },
    ...(draft.text ? said : []),
    ...draft.toolCalls.flatMap((call, index) => [
      event('tool-call-start', index, { tool_calls: callOf(call, '') }),
      event('tool-call-delta', index, { tool_calls: { function: { arguments: call.argsText } } }),
      event('tool-call-end', index),
    ]),
    { type: 'message-end', delta: endingOf(draft) },
  ];
}

function callOf({ id, name }: ReplyDraft['toolCalls'][number], argsText: string): object {
  return { id, type: 'function', function: { name, arguments: argsText } };
}

function endingOf({ toolCalls, usage }: ReplyDraft): object {
  const tokens = { input_tokens: usage.inputTokens, output_tokens: usage.outputTokens };
  return { finish_reason: toolCalls.length > 0 ? 'TOOL_CALL' : 'COMPLETE', usage: { billed_units: tokens, tokens } };
}
