// A provider may wait for approval before it runs a tool. The request, the answer and the run are then one call.
import { type Entry, resultEvent } from '../formats/index.ts';
import type { Scope } from '../runtime/scope.ts';
import type { RequestedCall } from '../trace/events.ts';
import { shared } from '../util/shared.ts';

const MAX_REMEMBERED = 1000;

/** By id, and across runs: a person answers in a later turn, and the answer does not name the tool. */
const proposed = (): Map<string, RequestedCall> => shared('proposed-calls', () => new Map<string, RequestedCall>());

const isOpen = (id: string, scope: Scope): boolean =>
  (scope.run.collector.findCall(id, scope)?.state ?? 'ended') !== 'ended';

/** The calls of a reply that are new. One that the provider runs now that it is approved is in the trace already. */
export function newCalls(calls: readonly RequestedCall[], scope: Scope): RequestedCall[] {
  const isWaiting = ({ id, executedBy }: RequestedCall): boolean =>
    executedBy === 'provider' && !!id && proposed().has(id) && isOpen(id, scope);
  return calls.filter((call) => !isWaiting(call));
}

/** Notes the provider's calls that their reply left without a result. */
export function noteProposed(calls: readonly RequestedCall[], scope: Scope): void {
  for (const call of calls) {
    const { id, executedBy } = call;
    if (executedBy !== 'provider' || !id || !isOpen(id, scope)) continue;
    if (proposed().size === MAX_REMEMBERED) proposed().delete(proposed().keys().next().value!);
    proposed().set(id, call);
  }
}

/** Ends the calls that a request denies. Denials before the model's latest reply are history. */
export function reportDenials(conversation: readonly Entry[], scope: Scope): void {
  const { run } = scope;
  for (const entry of conversation.slice(conversation.findLastIndex(({ role }) => role === 'assistant') + 1)) {
    if (entry.role !== 'tool' || !entry.isDenied || !entry.id) continue;
    const call = run.collector.findCall(entry.id) ? undefined : proposed().get(entry.id);
    if (call) run.emit({ ...call, type: 'tool-start', witness: 'wire' }, scope);
    run.emit(resultEvent(entry), scope);
  }
}
