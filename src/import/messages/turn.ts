import { modelReply } from '../../formats/content.ts';
import { type Entry, type ModelReply, replyEvents, resultEvent } from '../../formats/index.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { unseenPart } from '../../trace/trace.ts';

export type ReplyFacts = Partial<ModelReply> & { provider?: string | undefined };

/** An entry of a conversation, with what a log may know of a reply besides its words. */
export type Turn = Entry & { facts?: ReplyFacts; isSummary?: boolean };

/** How LangChain, Claude Code and Codex begin the summary that they put in place of old messages, in the user's role. */
const SUMMARY_START =
  /^(Here is a summary of the conversation to date|This session is being continued from a previous conversation|Another language model started to solve this problem)/;

export const isSummary = (text: string): boolean => SUMMARY_START.test(text);

const SUMMARISED =
  'a summary has replaced the earlier messages. Import the messages from before it, or capture the run.';

const replacesHistory = (turn: Turn): boolean => turn.isSummary ?? (turn.role === 'user' && isSummary(turn.text));

/**
 * A conversation as events. Its input is the user's first message, and its output the assistant's last. Events among
 * the turns keep their place.
 */
export function conversationEvents(log: readonly (Turn | TraceEvent)[]): TraceEvent[] {
  const turns = log.filter((each): each is Turn => !('type' in each));
  const textOf = (turn: Turn | undefined): string | undefined => (turn && 'text' in turn ? turn.text : undefined);
  const events: TraceEvent[] = [
    { type: 'run-start', input: textOf(turns.find((turn) => turn.role === 'user' && !replacesHistory(turn))) },
  ];
  for (const turn of log) {
    if ('type' in turn) events.push(turn);
    else if (replacesHistory(turn))
      events.push(...unseenPart(SUMMARISED).map((gap) => ({ type: 'gap' as const, ...gap })));
    else if (turn.role === 'tool') events.push(resultEvent(turn));
    else if (turn.role !== 'assistant') events.push({ type: 'message', role: turn.role, text: turn.text });
    else
      for (const event of replyEvents(modelReply(turn, turn.facts), { provider: turn.facts?.provider }))
        events.push(event);
  }
  events.push({ type: 'run-end', output: textOf(turns.findLast(({ role }) => role === 'assistant')) });
  return events;
}
