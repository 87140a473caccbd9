// A model with no state: the prompt is a plan, a JSON list of replies, and each reply is a list of tool calls.
// Concurrent runs and sub-agents can therefore share one model.
import { startProvider } from '../support/provider.ts';

export const USAGE = { inputTokens: 100, outputTokens: 10 };

export const plan = (...replies) => JSON.stringify(replies);

/** Ids restart in every conversation, as those of some real servers do. */
export function replyTo(prompt, repliesSoFar) {
  const calls = JSON.parse(prompt)[repliesSoFar] ?? [];
  return {
    text: calls.length === 0 ? 'Done' : '',
    toolCalls: calls.map(({ name, args = {}, argsText = JSON.stringify(args) }, index) => ({
      id: `call_${repliesSoFar}_${index}`,
      name,
      argsText,
    })),
  };
}

/** For the mock models, whose messages have a role and text or parts. */
export function replyToMessages(messages) {
  const { content } = messages.find(({ role }) => role === 'user');
  const prompt = typeof content === 'string' ? content : content[0].text;
  return replyTo(prompt, messages.filter(({ role }) => role === 'assistant').length);
}

export const servePlans = () =>
  startProvider(({ conversation, format, streamed, url }) => {
    const messages = conversation.map(({ role, text }) => ({ role, content: text }));
    const draft = { ...replyToMessages(messages), id: crypto.randomUUID(), model: 'gpt-4o', usage: USAGE };
    return format.encodeReply(draft, { url, streamed });
  });
