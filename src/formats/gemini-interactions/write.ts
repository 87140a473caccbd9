import { argsValue } from '../content.ts';
import type { ReplyDraft } from '../format.ts';

export function writeReply(draft: ReplyDraft): object {
  return { ...factsOf(draft), steps: stepsOf(draft).map(({ whole }) => whole) };
}

export function writeStream(draft: ReplyDraft): object[] {
  const { id, model } = draft;
  return [
    { event_type: 'interaction.created', interaction: { id, model, object: 'interaction', status: 'in_progress' } },
    ...stepsOf(draft).flatMap(({ begun, delta }, index) => [
      { event_type: 'step.start', index, step: begun },
      { event_type: 'step.delta', index, delta },
      { event_type: 'step.stop', index },
    ]),
    { event_type: 'interaction.completed', interaction: factsOf(draft) },
  ];
}

function stepsOf({ text, toolCalls }: ReplyDraft): { whole: object; begun: object; delta: object }[] {
  const calls = toolCalls.map(({ id, name, argsText }) => ({
    whole: { type: 'function_call', id, name, arguments: argsValue(argsText) },
    begun: { type: 'function_call', id, name, arguments: {} },
    delta: { type: 'arguments_delta', arguments: argsText },
  }));
  const delta = { type: 'text', text };
  const said = { whole: { type: 'model_output', content: [delta] }, begun: { type: 'model_output' }, delta };
  return text || calls.length === 0 ? [said, ...calls] : calls;
}

function factsOf({ id, model, toolCalls, usage }: ReplyDraft): object {
  const thoughts = usage.reasoningTokens ?? 0;
  return {
    id,
    model,
    object: 'interaction',
    status: toolCalls.length > 0 ? 'requires_action' : 'completed',
    usage: {
      total_tokens: usage.inputTokens + usage.outputTokens,
      total_input_tokens: usage.inputTokens,
      total_cached_tokens: usage.cacheReadTokens ?? 0,
      total_output_tokens: Math.max(0, usage.outputTokens - thoughts),
      total_thought_tokens: thoughts,
    },
  };
}
