import type { Run } from '../../runtime/run.ts';

/** How many calls that were not the first of their reply may go unanswered before no more are sent. */
const PATIENCE = 12;

/** What a generated model has found out about how the agent deals with its replies. */
export class AgentTraits {
  /** The tools that any request has offered. */
  readonly offered = new Set<string>();
  /** The tools that the agent's own code calls too. */
  readonly calledByAgent = new Set<string>();
  /** Whether it has asked again after an answer without calls. */
  asksAgain = false;
  private hasRunTwoOfOneReply = false;
  private hasOverlapped = false;
  private ignoredCalls = 0;
  private mostReplies = 0;
  private mostWhenCutOff = 0;

  /** Whether it runs the calls of a reply one after another, so that sharing a reply changes nothing but the time. */
  get isSequential(): boolean {
    return this.hasRunTwoOfOneReply && !this.hasOverlapped;
  }

  get takesSeveralCalls(): boolean {
    return this.hasRunTwoOfOneReply || this.ignoredCalls < PATIENCE;
  }

  /** How many replies with calls a turn can have and still reach its answer, as far as is known. */
  get roomForReplies(): number {
    return this.mostWhenCutOff > 0 && this.mostWhenCutOff >= this.mostReplies ? this.mostReplies - 1 : Infinity;
  }

  watch(run: Run): void {
    run.on('event', (event) => {
      if (event.type !== 'tool-start' || this.hasOverlapped) return;
      const open = run.collector.calls.filter(({ state, wasRequested }) => state === 'started' && wasRequested);
      this.hasOverlapped = open.some((call) => open.some((other) => other !== call && other.step === call.step));
    });
    run.on('trace', () => {
      const { calls } = run.collector;
      for (const [place, { name, wasRequested, parent, step, executed, status }] of calls.entries()) {
        const before = calls[place - 1];
        if (!wasRequested && !parent) this.calledByAgent.add(name);
        if (!wasRequested || before?.step !== step || before.status === 'unfinished') continue;
        if (status === 'unfinished') this.ignoredCalls++;
        else this.hasRunTwoOfOneReply ||= executed === true && before.executed === true;
      }
    });
  }

  noteTurn(replies: number, wasCutOff: boolean): void {
    this.mostReplies = Math.max(this.mostReplies, replies);
    if (wasCutOff) this.mostWhenCutOff = Math.max(this.mostWhenCutOff, replies);
  }
}
