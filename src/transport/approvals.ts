// A provider may wait for approval before it runs a tool. The request, the answer and the run are then one call.
import { type Entry, resultEvent } from '../formats/index.ts';
import type { Scope } from '../runtime/scope.ts';
import type { RequestedCall } from '../trace/events.ts';
import { reportGap } from './gaps.ts';

/** Gives the calls of a reply that are new. One that the provider runs now that it is approved is in the trace already. */
export function takeApproved(calls: readonly RequestedCall[], scope: Scope): RequestedCall[] {
  const { run } = scope;
  return calls.filter(({ id, executedBy, approval }) => {
    const known = id && executedBy === 'provider' ? run.collector.findCall(id, scope) : undefined;
    if (!id || known?.executedBy !== 'provider' || known.state === 'ended') return true;
    if (approval) run.emit({ type: 'tool-approval', witness: 'wire', id, approval }, scope);
    return false;
  });
}

/** Ends the calls that a request denies. Denials before the model's latest reply are history. */
export function reportDenials(conversation: readonly Entry[], scope: Scope): void {
  const { run } = scope;
  for (const entry of conversation.slice(conversation.findLastIndex(({ role }) => role === 'assistant') + 1)) {
    if (entry.role !== 'tool' || !entry.isDenied || !entry.id) continue;
    const { id } = entry;
    if (!run.collector.findCall(id)) {
      const call = run.collector.pendingCall(id) ?? callIn(conversation, id);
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
