import { toTraceError } from '../errors/errors.ts';
import type { RunEndEvent } from '../trace/events.ts';
import { finalAnswer } from '../trace/final-answer.ts';
import { seal } from '../trace/stored.ts';
import type { Gap, Message, Trace } from '../trace/trace.ts';
import { newTraceId } from './assemble.ts';
import type { Collector } from './collector.ts';
import type { CallView } from './events.ts';
import { runMetrics } from './run-metrics.ts';

/** What one agent did inside a larger run. */
export interface PartOfRun extends Pick<Trace, 'input' | 'metadata' | 'startedAt'> {
  calls: CallView[];
  steps: number[];
  messages: Message[];
  /** Its end, with any totals that it reported. */
  end: RunEndEvent;
}

/** A part of a run as a trace of its own, with its steps counted from 1. */
export function traceOfPart(collector: Omit<Collector, 'add'>, part: PartOfRun, moreGaps: readonly Gap[]): Trace {
  const { input, metadata, startedAt } = part;
  const end = collector.withoutPlaceholders(part.end);
  const whole = collector.trace(moreGaps);
  const steps = new Map(part.steps.map((step, index) => [step, index + 1]));
  const toolCalls = part.calls.map(({ index }) => whole.toolCalls[index]!);
  const modelCalls = part.steps.map((step) => whole.modelCalls[step - 1]!);
  // A part that is all side requests of the larger run is a dialogue of its own.
  const sideTicks = modelCalls.every(({ side }) => side)
    ? []
    : modelCalls.filter(({ side }) => side).map(({ tick }) => tick);
  const messages = part.messages.filter(({ role, tick }) => role !== 'assistant' || !sideTicks.includes(tick));
  const ids = new Set(toolCalls.map(({ id }) => id));
  const parentOf = ({ parentId }: { parentId: string | null }): string | null => (ids.has(parentId!) ? parentId : null);
  const error = end.error ? toTraceError(end.error) : null;
  const { prices } = collector;
  return seal({
    ...whole,
    id: newTraceId(),
    input,
    output: end.output,
    text: finalAnswer({ source: whole.source, output: end.output, messages, modelCalls }),
    metadata,
    status: end.status ?? (error ? 'failed' : 'completed'),
    error,
    startedAt,
    messages,
    toolCalls: toolCalls.map((call) => ({ ...call, step: steps.get(call.step!) ?? null, parentId: parentOf(call) })),
    modelCalls: modelCalls.map((call) => ({ ...call, step: steps.get(call.step)!, parentId: parentOf(call) })),
    metrics: runMetrics({ calls: modelCalls, gaps: whole.gaps, prices, model: undefined, end, startedAt }),
  });
}
