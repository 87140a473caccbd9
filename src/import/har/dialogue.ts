import type { Entry, ModelReply, ModelRequest } from '../../formats/index.ts';
import { offersTools } from '../../formats/tool-choice.ts';
import type { TraceEvent } from '../../trace/events.ts';
import { isSummary } from '../messages/turn.ts';

export interface Sent {
  request: ModelRequest;
  /** The reply or conversation that it continues, where the server holds the history. */
  continues: string | undefined;
}

const firstWords = (conversation: readonly Entry[]): string | undefined =>
  conversation.flatMap((entry) => (entry.role === 'user' ? entry.text : []))[0];

const gistOf = ({ text, toolCalls }: Pick<ModelReply, 'text' | 'toolCalls'>): string => toolCalls[0]?.id ?? text;

/** Follows the main conversation through an HTTP Archive. The prompt of a side request or a sub-agent is not the user's. */
export class HarDialogue {
  private readonly first: Sent | undefined;
  private readonly heldByServer: Set<string | null | undefined>;
  /** How long the history was in the latest request. */
  private heard = 0;
  /** The latest reply, until a request has carried it on. */
  private awaited: string | undefined;

  constructor(first: Sent | undefined) {
    this.first = first;
    this.heldByServer = new Set([first?.continues]);
  }

  /** The messages that this request is the first to carry. */
  newIn({ request, continues }: Sent, reply: ModelReply | undefined): TraceEvent[] {
    const { conversation } = request;
    const at = conversation.findLastIndex(({ role }) => role === 'assistant');
    const latest = conversation[at];
    // A window or a summary changes how a history begins, but not how it goes on.
    const goesOn = latest?.role === 'assistant' && Boolean(this.awaited) && gistOf(latest) === this.awaited;
    const isSame = goesOn || firstWords(conversation) === firstWords(this.first!.request.conversation);
    // A request for a title or a summary may repeat the whole history, but offers no tools.
    const isSide = offersTools(this.first!.request) && !offersTools(request);
    if (continues ? !this.heldByServer.has(continues) : !isSame || isSide) return [];

    const { heard } = this;
    const hasNew = Boolean(continues) || goesOn || conversation.length > heard;
    this.heard = conversation.length;
    this.heldByServer.add(reply?.id);
    this.awaited = reply && gistOf(reply);
    return conversation.flatMap((entry, index) => {
      if (!hasNew || entry.role === 'tool' || entry.role === 'assistant' || isSummary(entry.text)) return [];
      const isNew = entry.role === 'system' ? heard === 0 : index > at || (heard > 0 && index >= heard && !continues);
      return isNew ? [{ type: 'message', role: entry.role, text: entry.text }] : [];
    });
  }
}
