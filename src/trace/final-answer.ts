import type { Trace } from './trace.ts';

/** What `Trace.text` holds. A reply from before the latest turn answers something else, so it does not count. */
export function finalAnswer(trace: Pick<Trace, 'source' | 'output' | 'messages' | 'modelCalls'>): string | null {
  const { source, output, messages, modelCalls } = trace;
  if (typeof output === 'string') return output;
  const reply = messages.findLast(({ role }) => role === 'assistant');
  // A transcript may end with the user's last word, which nobody was meant to answer.
  const latest = [modelCalls.findLast(({ side }) => !side), source === 'imported' ? undefined : messages.at(-1)];
  return reply && latest.every((item) => !item || item.turn <= reply.turn) ? reply.text : null;
}
