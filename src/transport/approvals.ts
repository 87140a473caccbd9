// A provider may wait for approval before it runs a tool. The request, the answer and the run are then one call.
import { type Entry, resultEvent } from '../formats/index.ts';
import type { Run } from '../runtime/run.ts';
import type { Scope } from '../runtime/scope.ts';
import type { RequestedCall } from '../trace/events.ts';
import { reportGap } from './gaps.ts';

/** The provider's calls that a reply left without a result, by id. The answer to one does not name its tool. */
export type ProposedCalls = Map<string, RequestedCall>;

/** A run has its own, unless its first use gives it those of a conversation, in which the answer comes a turn later. */
export function proposedCalls(run: Run, ofConversation?: ProposedCalls): ProposedCalls {
  return run.state('proposed-calls', () => ofConversation ?? new Map<string, RequestedCall>());
}

const isOpen = (id: string, scope: Scope): boolean =>
  (scope.run.collector.findCall(id, scope)?.state ?? 'ended') !== 'ended';

/** The calls of a reply that are new. One that the provider runs now that it is approved is in the trace already. */
export function newCalls(calls: readonly RequestedCall[], scope: Scope): RequestedCall[] {
  const isWaiting = ({ id, executedBy }: RequestedCall): boolean =>
    executedBy === 'provider' && !!id && proposedCalls(scope.run).has(id) && isOpen(id, scope);
  return calls.filter((call) => !isWaiting(call));
}

/** Notes the provider's calls that their reply left without a result. */
export function noteProposed(calls: readonly RequestedCall[], scope: Scope): void {
  for (const call of calls) {
    const { id, executedBy } = call;
    if (executedBy !== 'provider' || !id || !isOpen(id, scope)) continue;
    proposedCalls(scope.run).set(id, call);
  }
}

/** Ends the calls that a request denies. Denials before the model's latest reply are history. */
export function reportDenials(conversation: readonly Entry[], scope: Scope): void {
  const { run } = scope;
  for (const entry of conversation.slice(conversation.findLastIndex(({ role }) => role === 'assistant') + 1)) {
    if (entry.role !== 'tool' || !entry.isDenied || !entry.id) continue;
    const { id } = entry;
    if (!run.collector.findCall(id)) {
      const call = proposedCalls(run).get(id) ?? callIn(conversation, id);
      if (call) run.emit({ ...call, type: 'tool-start', witness: 'wire' }, scope);
      else reportGap(run, ['calls'], `a request denied the call ${id}, which was proposed before this run. ${REMEDY}`);
    }
    run.emit(resultEvent(entry), scope);
  }
}

const REMEDY = 'Send the history with the answer, or send both turns in one `conversation()`.';

function callIn(conversation: readonly Entry[], id: string): RequestedCall | undefined {
  return conversation
    .flatMap((entry) => (entry.role === 'assistant' ? entry.toolCalls : []))
    .find((call) => call.id === id);
}
