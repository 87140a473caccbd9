import { modelReply } from '../../formats/content.ts';
import { type Entry, type ModelReply, replyEvents, resultEvent } from '../../formats/index.ts';
import type { TraceEvent } from '../../trace/events.ts';

/** An entry of a conversation, with what a log may know of a reply besides its words. */
export type Turn = Entry & { facts?: Partial<ModelReply> };

/** A conversation as events. Its input is the user's first message, and its output the assistant's last. */
export function conversationEvents(turns: readonly Turn[]): TraceEvent[] {
  const textOf = (turn: Turn | undefined): string | undefined => (turn && 'text' in turn ? turn.text : undefined);
  const events: TraceEvent[] = [{ type: 'run-start', input: textOf(turns.find(({ role }) => role === 'user')) }];
  for (const turn of turns) {
    if (turn.role === 'tool') events.push(resultEvent(turn));
    else if (turn.role !== 'assistant') events.push({ type: 'message', role: turn.role, text: turn.text });
    else for (const event of replyEvents(modelReply(turn, turn.facts))) events.push(event);
  }
  events.push({ type: 'run-end', output: textOf(turns.findLast(({ role }) => role === 'assistant')) });
  return events;
}
