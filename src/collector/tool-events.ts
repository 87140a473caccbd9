// How the start, approval and end of a tool call change a run's state.
import type * as Events from '../trace/events.ts';
import { APPROVALS } from '../trace/trace.ts';
import { isError } from '../util/values.ts';
import type { CallEnding, CallView, Place } from './events.ts';
import type { RunState } from './run-state.ts';
import { outputCall } from './structured-output.ts';
import { entryOf } from './tool-entry.ts';
import { inheritsFailure } from './tool-errors.ts';

export function addToolStart(
  state: RunState,
  event: Events.ToolStartEvent,
  witness: Events.Witness,
  place: Place,
  at: number | null,
): CallView | undefined {
  if (typeof event.name !== 'string') return state.addGap('calls', 'a tool-start event had no name.');
  const entry = state.tools.start({ ...event, args: state.copy(event.args) }, witness, place, at);
  const stated = event.executed === undefined ? witness !== 'wire' || null : event.executed;
  // A wrapper is nearest to the body, so it overrules what others have said.
  // So does the start of a call that was only taken not to run, because it was waiting for approval.
  const overrules = witness === 'wrapper' || (stated === true && entry.approval !== undefined);
  entry.executed = overrules ? stated : (entry.executed ?? stated);
  if (witness === 'wrapper') state.catalog.entered.add(entry.name);
  if (witness === 'user' || witness === 'wire') state.messages.noteAgentActed();
  return entry;
}

export function addToolEnd(
  state: RunState,
  event: Events.ToolEndEvent,
  witness: Events.Witness,
  at: number | null,
): CallView | undefined {
  const entry = state.tools.awaiting(event, witness);
  if (entry) return endCall(state, entry, event, witness, at);
  if (witness !== 'user' || (event.id && state.tools.find(event.id))) return undefined;
  return state.addGap('calls', `a tool-end event came for "${event.id}", which no tool-start event had announced.`);
}

export function addApproval(
  state: RunState,
  event: Events.ToolApprovalEvent,
  place: Place,
  at: number | null,
): CallView | undefined {
  const { id, approval, args, result, witness = 'user' } = event;
  if (!APPROVALS.includes(approval)) {
    return state.addGap('calls', `the approval in a tool-approval event must be one of ${APPROVALS.join(', ')}.`);
  }
  const earlier = state.pendingCall(id) ?? (event.call && { ...event.call, id, args: state.copy(event.call.args) });
  const known = state.tools.find(id, place) ?? (earlier ? undefined : state.tools.find(id));
  const entry = earlier && (!known || known.state === 'ended') ? state.tools.restore(earlier, place) : known;
  if (!entry) return state.addGap('calls', `a tool-approval event came for "${id}", which no event had announced.`);
  entry.noteApproval(approval, state.copy(args));
  return approval === 'rejected' ? endCall(state, entry, { status: 'denied', result }, witness, at) : undefined;
}

export function endCall(
  state: RunState,
  call: CallView,
  ending: CallEnding,
  witness: Events.Witness,
  at: number | null,
): CallView | undefined {
  const isFirst = call.state !== 'ended';
  const copied = {
    ...ending,
    result: state.copy(ending.result),
    returnedError: isError(ending.result),
    saysFailed: inheritsFailure(ending.result),
  };
  state.tools.end(entryOf(call), copied, witness, at);
  if (witness === 'wrapper' && call.executed && call.status === 'ok')
    state.catalog.entered.addResult(call.name, call.result);
  return isFirst ? call : undefined;
}

export function endOutputCall(state: RunState, output: unknown): void {
  const call = outputCall(state.tools.entries, output);
  if (!call || state.catalog.factsOf(call.name).isWrapped) return;
  entryOf(call).isBuiltIn = true;
  endCall(state, call, { status: 'ok' }, 'wire', null);
}
