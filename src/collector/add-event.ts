// How each event changes a run's state.
import type * as Events from '../trace/events.ts';
import type { Metadata } from '../trace/trace.ts';
import type { CallView, CollectorEvent, Place } from './events.ts';
import type { RunState } from './run-state.ts';
import { entryOf } from './tool-entry.ts';
import { addApproval, addToolEnd, addToolStart, endCall, endOutputCall } from './tool-events.ts';
import { measured } from './usage.ts';
import { hasWrittenCall } from './written-calls.ts';

export function addEvent(state: RunState, event: CollectorEvent, around: Place): CallView | undefined {
  switch (event.type) {
    case 'call-end':
      return endCall(state, event.call, event, event.witness, state.now());
    case 'call-update':
      Object.assign(entryOf(event.call), event.change);
      break;
    case 'calls-pending':
      state.pending = new Map(event.calls.map((call) => [call.id, call]));
      break;
    case 'tools-declared':
      state.catalog.declare(event.tools);
      break;
    case 'tools-wrapped':
      state.catalog.addWrappers(event);
      break;
    case 'request-read':
      if (!around.parent) state.dialogue.add(event.witness, event.id, event.facts);
      break;
    case 'request-sent':
      state.sent.add(event.request, state.models.onWire(event.id));
      break;
    case 'placeholder-usage':
      state.models.notePlaceholder(event.id, event.usage);
      break;
    case 'wrappers-entered':
      state.catalog.entered = event.entered;
      break;
    case 'model-withdrawn':
      state.models.withdraw(event.id);
      break;
    case 'source':
      state.source = event.source;
      state.hasEmptyScript = event.isEmpty === true;
      break;
    case 'progress':
      break;
    default:
      return addTraceEvent(state, event, around);
  }
  return undefined;
}

function addTraceEvent(state: RunState, event: Events.TraceEvent, around: Place): CallView | undefined {
  const at = measured(event.at) ?? state.now();
  const witness = event.witness ?? 'user';
  if (event.type !== 'run-end') state.startedAt ??= at;
  switch (event.type) {
    case 'run-start':
      state.id = event.id ?? state.id;
      state.input = state.copy(event.input);
      state.metadata = { ...state.metadata, ...(state.copy(event.metadata) as Metadata) };
      break;
    case 'message':
      state.messages.add({ role: event.role, text: event.text, tick: ++state.progress.tick }, state.isImported);
      break;
    case 'tools':
      state.catalog.offer(event.tools);
      break;
    case 'model-start':
      state.models.start(event.id, witness, placeOf(state, event, around), at);
      break;
    case 'model-call':
      addReply(state, event, witness, placeOf(state, event, around), at);
      break;
    case 'model-error': {
      const { id, model = null, status = null, message } = event;
      if (!state.models.fail(id, witness)) break;
      const attempt = {
        model,
        ...(event.provider && { provider: event.provider }),
        status,
        message,
        tick: ++state.progress.tick,
      };
      state.attempts.push(attempt);
      state.dialogue.noteFailure(`${witness}:${id}`, attempt);
      break;
    }
    case 'tool-start':
      return addToolStart(state, event, witness, placeOf(state, event, around), at);
    case 'tool-end':
      return addToolEnd(state, event, witness, at);
    case 'tool-approval':
      return addApproval(state, event, around, at);
    case 'handoff':
      state.handoffs.push({ from: event.from ?? null, to: event.to, tick: ++state.progress.tick });
      break;
    case 'gap':
      state.addGap(event.missing, event.reason);
      break;
    case 'run-end': {
      // An agent may report its totals before the harness reports its end.
      const stated = Object.fromEntries(Object.entries(event).filter(([, value]) => value !== undefined));
      state.end = { ...state.end, ...stated, type: 'run-end', at: at ?? undefined };
      endOutputCall(state, event.output);
    }
  }
  return undefined;
}

function placeOf(state: RunState, event: Pick<Events.ToolStartEvent, 'parentId' | 'agent'>, around: Place): Place {
  if (!event.parentId && !event.agent) return around;
  const parent = event.parentId ? state.tools.find(event.parentId) : undefined;
  return { parent: parent ?? around.parent, agent: event.agent ?? around.agent };
}

function addReply(
  state: RunState,
  event: Events.ModelCallEvent,
  witness: Events.Witness,
  place: Place,
  at: number | null,
): void {
  const entry = state.models.finish(event, witness, place, at, witness === 'wire' && state.source === 'scripted');
  state.messages.noteAgentActed();
  // What a model says inside a tool is not said to the user.
  if (event.text && !entry.hasText && !entry.parent) {
    state.messages.add({ role: 'assistant', text: event.text, tick: entry.tick }, state.isImported);
  }
  entry.hasText ||= Boolean(event.text);
  const { id, text = '', toolCalls } = event;
  const hasCalls = Boolean(toolCalls?.length);
  state.dialogue.noteReply(`${witness}:${id}`, { step: entry.step, tick: entry.tick, text, hasCalls });
  if (!hasCalls && hasWrittenCall(text, (name) => state.catalog.has(name))) state.writtenCalls.add(entry.step);
  if (!event.toolCalls?.length) return;
  const calls = event.toolCalls.map((call) => ({ ...call, args: state.copy(call.args) }));
  state.tools.request(calls, witness, entry);
}
