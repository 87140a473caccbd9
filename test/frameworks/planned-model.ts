import { plannedReply } from 'tracespec/conformance';

/** For the mock models, whose messages have a role and text or parts. */
export function replyToMessages(messages) {
  const { content } = messages.find(({ role }) => role === 'user');
  const prompt = typeof content === 'string' ? content : content[0].text;
  return plannedReply(prompt, messages.filter(({ role }) => role === 'assistant').length);
}
