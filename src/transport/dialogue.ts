import type { Entry, ModelReply, ModelRequest } from '../formats/index.ts';
import type { MessageEvent } from '../trace/events.ts';
import type { Message } from '../trace/trace.ts';
import { isRecord } from '../util/values.ts';

/**
 * Finds what the user said in the agent's own requests. Most text in the user's role is written by code, and a
 * template that says "yes" must not count as consent, so only an opening message or an answer to the agent is taken.
 */
export class Dialogue {
  private hasBegun = false;
  /** The agent's latest reply, while it awaits an answer. */
  private said: Pick<ModelReply, 'id' | 'text'> | undefined;

  /** A reply that calls tools is answered by code. */
  noteReply({ id, text, toolCalls }: ModelReply): void {
    this.said = text.trim() && toolCalls.every((call) => call.executedBy === 'provider') ? { id, text } : undefined;
  }

  /** `known` holds the run's messages so far. */
  newMessages({ conversation }: ModelRequest, body: unknown, known: readonly Message[]): MessageEvent[] {
    const entries = this.hasBegun ? this.answerIn(conversation, body, known) : opening(conversation, known);
    this.hasBegun = true;
    return entries.flatMap((entry) =>
      (entry.role === 'user' || entry.role === 'system') && entry.text
        ? [{ type: 'message', witness: 'wire', role: entry.role, text: entry.text }]
        : [],
    );
  }

  private answerIn(conversation: readonly Entry[], body: unknown, known: readonly Message[]): Entry[] {
    const { said } = this;
    if (!said || known.at(-1)?.role === 'user') return [];
    const index = conversation.findLastIndex((entry) => entry.role === 'assistant');
    const repeated = conversation[index];
    // Where the provider keeps the history, a request names the reply that it follows.
    const follows =
      repeated?.role === 'assistant'
        ? repeated.text.trim() !== '' && said.text.trim().endsWith(repeated.text.trim())
        : said.id !== null && isRecord(body) && Object.values(body).includes(said.id);
    return follows ? conversation.slice(index + 1).filter((entry) => entry.role === 'user') : [];
  }
}

function opening(conversation: readonly Entry[], known: readonly Message[]): Entry[] {
  const knows = (role: Message['role']): boolean => known.some((message) => message.role === role);
  const system = knows('system') ? [] : conversation.filter((entry) => entry.role === 'system');
  if (knows('user')) return system;

  // What came before the last stretch of user text belongs to earlier turns.
  const end = conversation.findLastIndex((entry) => entry.role === 'user') + 1;
  const start = conversation.slice(0, end).findLastIndex((entry) => entry.role !== 'user') + 1;
  return [...system, ...conversation.slice(start, end)];
}
