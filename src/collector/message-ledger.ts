import type { Message } from '../trace/trace.ts';
import type { Progress } from './tool-ledger.ts';

/** A run's messages. The user's first words after the agent has acted begin a new turn. */
export class MessageLedger {
  readonly entries: Message[] = [];
  private readonly progress: Progress;
  private hasAgentActed = false;

  constructor(progress: Progress) {
    this.progress = progress;
  }

  noteAgentActed(): void {
    this.hasAgentActed = true;
  }

  add({ role, text, tick }: Omit<Message, 'turn'>, isImported: boolean): void {
    const { entries, progress } = this;
    if (role === 'user' && this.hasAgentActed && entries.findLast((message) => message.role === 'user')) {
      progress.turn++;
    }
    // The wire shows the system prompt only after the harness has noted the input, but it comes first.
    if (role === 'system' && !this.hasAgentActed && entries[0]?.role === 'user' && !isImported) {
      entries.unshift({ role, text, turn: 1, tick: 0 });
      return;
    }
    if (role !== 'system') this.hasAgentActed = role === 'assistant';
    entries.push({ role, text: typeof text === 'string' ? text : '', turn: progress.turn, tick });
  }
}
