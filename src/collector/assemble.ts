// A run's state as a trace, or as a part of one.
import { toTraceError } from '../errors/errors.ts';
import type * as Events from '../trace/events.ts';
import { finalAnswer } from '../trace/final-answer.ts';
import { withSent } from '../trace/sent.ts';
import { seal } from '../trace/stored.ts';
import { type Gap, type Metrics, type ModelCall, type ToolCall, type Trace, TRACE_VERSION } from '../trace/trace.ts';
import { now } from '../util/clock.ts';
import type { CallView } from './events.ts';
import { impliedGaps, lastUnanswered } from './implied-gaps.ts';
import type { SideRequests } from './main-dialogue.ts';
import type { Prices } from './prices.ts';
import { runMetrics } from './run-metrics.ts';
import type { RunState } from './run-state.ts';
import { entryOf } from './tool-entry.ts';
import { writtenCallReason } from './written-calls.ts';

// Ids need only differ, and loading `crypto` for them would cost a test file more than its runs do.
const ID_PREFIX = Math.floor(now()).toString(36) + Math.random().toString(36).slice(2, 10);
let traceCount = 0;

export const newTraceId = (): string => `${ID_PREFIX}-${++traceCount}`;

export function toolCallOf(state: RunState, call: CallView): ToolCall {
  return entryOf(call).toCall(state.catalog.factsOf(call.name), state.catalog.entered);
}

export function toolCallsOf(state: RunState): readonly ToolCall[] {
  return Object.freeze(state.tools.entries.map((call) => toolCallOf(state, call)));
}

export function modelCallOf(state: RunState, step: number): ModelCall | undefined {
  const entry = state.models.entries[step - 1];
  return entry?.toCall((entry.price ??= entry.priced(state.prices)));
}

export function repricedMetrics(state: RunState, model: string | undefined, prices: Prices | undefined): Metrics {
  const calls = state.models.entries.map((entry) => entry.toCall(entry.priced(prices, model)));
  return metricsOf(state, calls, allGaps(state, sideRequests(state)), prices, model);
}

export function traceOf(state: RunState, moreGaps: readonly Gap[]): Trace {
  const side = sideRequests(state);
  const modelCalls = state.models.entries
    .map(({ step }) => modelCallOf(state, step)!)
    .map((call) => {
      const text = side.steps.get(call.step);
      return text === undefined ? call : Object.freeze({ ...call, side: true as const, ...(text !== '' && { text }) });
    });
  const gaps = [...moreGaps, ...allGaps(state, side)];
  const error = state.end?.error ? toTraceError(state.end.error) : null;
  const output = state.end?.output;
  const messages = Object.freeze(side.leaveOut(state.messages.entries));
  return seal({
    version: TRACE_VERSION,
    id: (state.id ??= newTraceId()),
    source: state.source,
    input: state.input,
    output,
    text: finalAnswer({ source: state.source, output, messages, modelCalls }),
    metadata: state.metadata,
    status: state.end?.status ?? (error ? 'failed' : 'completed'),
    error,
    startedAt: state.startedAt,
    messages,
    tools: Object.freeze(state.catalog.definitions(state.tools.entries)),
    toolCalls: toolCallsOf(state),
    modelCalls: Object.freeze(withSent(modelCalls, state.isImported ? undefined : state.sent.sent(state.prices))),
    attempts: Object.freeze([...state.attempts]),
    handoffs: Object.freeze([...state.handoffs]),
    metrics: metricsOf(state, modelCalls, gaps, state.prices),
    gaps: Object.freeze(gaps),
    rules: Object.freeze([]),
  });
}

/** Totals that the agent added up from a script's made-up counts are made up too. */
export function withoutPlaceholders(state: RunState, end: Events.RunEndEvent): Events.RunEndEvent {
  return state.models.entries.some((entry) => entry.placeholderUsage) ? { ...end, usage: null, costUsd: null } : end;
}

function metricsOf(
  state: RunState,
  calls: ModelCall[],
  gaps: Gap[],
  prices: Prices | undefined,
  model?: string,
): Metrics {
  // Tool calls without a model call may have been chosen by a model that went unseen.
  const isIdle = state.hasEmptyScript || (state.catalog.hasWrappers && state.tools.entries.length === 0);
  const hasNoModelCall = isIdle && calls.length + gaps.length + state.attempts.length === 0;
  const end = state.end && withoutPlaceholders(state, state.end);
  return runMetrics({ calls, gaps, prices, model, hasNoModelCall, end, startedAt: state.startedAt });
}

function sideRequests(state: RunState): SideRequests {
  return state.dialogue.sideRequests(state.end?.output, state.tools.entries);
}

/** A wrapper would have seen such a call run. */
function writtenCallGaps(state: RunState): Gap[] {
  if (state.writtenCalls.size === 0 || state.catalog.hasWrappers) return [];
  const acted = new Set(state.tools.entries.map(({ step }) => step));
  const step = [...state.writtenCalls].find((each) => !acted.has(each));
  return step ? [{ missing: 'calls', reason: writtenCallReason(step, state.isImported) }] : [];
}

function allGaps(state: RunState, side: SideRequests): Gap[] {
  const gaps = [...state.gaps.values(), ...writtenCallGaps(state)];
  // A side request's reply does not make up for one that the main dialogue never got.
  const replies = state.models.entries.filter(({ step }) => !side.steps.has(step));
  const attempts = state.attempts.filter((attempt) => !side.attempts.has(attempt));
  const implied = impliedGaps({
    source: state.source,
    end: state.end,
    sawCalls: state.tools.entries.some(({ step }) => !side.steps.has(step!)) || replies.length > 0,
    hasOtherGaps: gaps.length > 0,
    unanswered: lastUnanswered(attempts, replies) ?? lastUnanswered(state.attempts, state.models.entries),
    hasRequestInFlight: state.models.inFlight > 0,
    canConfirmNoCalls:
      state.catalog.hasWrappers ||
      state.hasEmptyScript ||
      Boolean(state.end?.usage) ||
      state.messages.entries.some(({ role }) => role === 'assistant'),
  });
  return [...gaps, ...implied];
}
